"""AgentCore Lambda evaluators, invoked by ARN or run here."""

import json
import re
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from tracegrade.evaluators.per_session.budget import Account, Tokens
from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.judges.aws import aws_client, aws_failures
from tracegrade.evaluators.per_session.judges.caller import Caller
from tracegrade.evaluators.per_session.judges.protocol import NoVerdict
from tracegrade.evaluators.per_session.score import Score
from tracegrade.evaluators.per_session.scorers.agentcore import read_result, reference_inputs, request_key
from tracegrade.evaluators.per_session.scorers.base import Request, Scorer
from tracegrade.evaluators.per_session.scorers.code import function_of, run_user_code
from tracegrade.evaluators.per_session.session import Target

MAX_LAMBDA_BYTES = 6 * 2**20
_PUBLISHED_VERSION = re.compile(r"(.*:function:)?[\w-]+:\d+")


def _lambda_event(evaluator: SessionEvaluator, target: Target) -> dict[str, Any]:
    ids = {"traceIds": target.trace_id, "spanIds": target.span_id}
    return {
        "schemaVersion": "1.0",
        "evaluatorId": evaluator.id,
        "evaluatorName": evaluator.id,
        "evaluationLevel": evaluator.level.upper(),
        "evaluationInput": {"sessionSpans": [json.loads(record) for record in target.session.records]},
        "evaluationReferenceInputs": reference_inputs(target),
        "evaluationTarget": {key: [value] for key, value in ids.items() if value} or None,
    }


def _lambda_score(reply: Any) -> Score:
    if not isinstance(reply, dict) or not (reply.get("label") or reply.get("errorCode")):
        raise NoVerdict(f"The function must reply with a label or an errorCode, not {str(reply)[:200]}")
    return read_result(reply)


class HandlerScorer(Scorer):
    needs_records = True

    def __init__(self, evaluator: SessionEvaluator) -> None:
        super().__init__(evaluator)
        self._handler = function_of(evaluator, ("event", "context"))

    def prepare(self, target: Target) -> Score:
        context = SimpleNamespace(
            function_name=self.evaluator.id, aws_request_id="local", get_remaining_time_in_millis=lambda: 60_000
        )
        return run_user_code(
            self.evaluator, lambda: _lambda_score(self._handler(_lambda_event(self.evaluator, target), context))
        )


class LambdaScorer(Scorer):
    """The code behind an ARN can change, so results are cached only if the ARN or the settings name a version."""

    needs_records = True

    def __init__(self, evaluator: SessionEvaluator, caller: Caller, account: Account, connections: int) -> None:
        super().__init__(evaluator)
        assert evaluator.definition is not None
        self._caller, self._account, self._connections = caller, account, connections
        self._timeout_seconds = evaluator.definition.timeout_seconds
        self._is_fixed = evaluator.definition.version or _PUBLISHED_VERSION.fullmatch(evaluator.source)
        self._client: Any = None

    def prepare(self, target: Target) -> Request:
        each = self.evaluator
        identity = (each.source, each.id, each.version, each.low, each.high)
        return Request(target, request_key(target, *identity) if self._is_fixed else None)

    def open(self) -> None:
        if self._client is None:
            parts = self.evaluator.source.split(":")
            region = {"region_name": parts[3]} if parts[0] == "arn" and len(parts) > 3 else {}
            self._client = aws_client("lambda", self._timeout_seconds, self._connections, **region)

    def score(self, requests: Sequence[Request], *, will_recur: bool) -> list[Score]:
        payload = json.dumps(_lambda_event(self.evaluator, requests[0].target), separators=(",", ":")).encode()
        if len(payload) > MAX_LAMBDA_BYTES:
            return [Score.error("The session is over Lambda's limit of 6 MB. Run the function here, with `handler`.")]
        text, has_crashed = self._caller.call(self._account, Tokens(), lambda: (self._invoke(payload), None))
        if has_crashed:
            raise NoVerdict(f"The function failed: {text[:500]}")
        try:
            return [_lambda_score(json.loads(text))]
        except ValueError:
            return [_lambda_score(text)]

    def _invoke(self, payload: bytes) -> tuple[str, bool]:
        with aws_failures(f"invoke {self.evaluator.source}"):
            response = self._client.invoke(FunctionName=self.evaluator.source, Payload=payload)
            return response["Payload"].read().decode(errors="replace"), bool(response.get("FunctionError"))
