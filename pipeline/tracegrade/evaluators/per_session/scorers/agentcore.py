"""`agentcore`: AWS's own Evaluate API does the judging."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from tracegrade.evaluators.per_session import transcript
from tracegrade.evaluators.per_session.budget import Account, Tokens
from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.judges.aws import aws_client, aws_failures
from tracegrade.evaluators.per_session.judges.caller import Caller
from tracegrade.evaluators.per_session.judges.protocol import CallFailed, NoVerdict
from tracegrade.evaluators.per_session.score import Score
from tracegrade.evaluators.per_session.scorers.base import Request, Scorer, without_a_call
from tracegrade.evaluators.per_session.scorers.rubrics import Rubric, choose_rubric, rubrics_of
from tracegrade.evaluators.per_session.session import Target
from tracegrade.evaluators.per_session.verdict_cache import verdict_key
from tracegrade.settings.judge import JudgeSettings

MAX_SPANS = 20_000
MAX_BYTES = 200_000_000
MAX_INPUT_TOKENS = 200_000
# AWS writes the prompt, so its size is a guess.
PROMPT_BYTES = 4000


def reference_inputs(target: Target) -> list[dict[str, Any]]:
    """The session's ground truth, and that of the target's turns, as `evaluationReferenceInputs`."""
    session = target.session
    whole: dict[str, Any] = (
        {"assertions": [{"text": text} for text in session.assertions]} if session.assertions else {}
    )
    if session.expected_trajectory is not None:
        whole["expectedTrajectory"] = {"toolNames": list(session.expected_trajectory)}
    found: list[tuple[dict[str, str], dict[str, Any]]] = [({}, whole)] if whole else []
    for turn in target.turns:
        if turn.expected_response:
            found.append(({"traceId": turn.trace_id}, {"expectedResponse": {"text": turn.expected_response}}))
    return [{"context": {"spanContext": {"sessionId": session.session_id, **ids}}, **truth} for ids, truth in found]


def request_key(target: Target, *evaluator: object) -> str:
    """The cache key of a call that sends the session's raw records."""
    ids = (target.trace_id, target.span_id)
    return verdict_key(evaluator, _digest(target.session.records), ids, reference_inputs(target))


@lru_cache(maxsize=1)
def _digest(records: tuple[str, ...]) -> str:
    return verdict_key(records)


def read_result(result: dict[str, Any]) -> Score:
    """A result in AgentCore's shape, where a failure arrives inside a successful reply."""
    if code := result.get("errorCode"):
        return Score.error(f"{code}: {result.get('errorMessage') or 'no details'}")
    return Score(result.get("value"), result.get("explanation"), result.get("label"))


class AgentCoreScorer(Scorer):
    at_once = 10
    needs_records = True

    def __init__(self, evaluator: SessionEvaluator, caller: Caller, account: Account, settings: JudgeSettings) -> None:
        super().__init__(evaluator)
        self._caller, self._account, self._settings = caller, account, settings
        self._rubrics = rubrics_of(evaluator) if evaluator.method == "builtin" else []
        self._client: Any = None

    def prepare(self, target: Target) -> Score | Request | None:
        if self._rubrics and not isinstance(found := choose_rubric(self.evaluator, self._rubrics, target), Rubric):
            return found
        if score := without_a_call(self.evaluator, target):
            return score
        session = target.session
        if len(session.records) > MAX_SPANS or sum(map(len, session.records)) > MAX_BYTES:
            return Score.error("The session is over AgentCore's limit of 20,000 spans or 200 MB. Use another judge.")
        key = request_key(target, "agentcore", self.evaluator.source)
        lines = [*transcript.conversation(session.turns), *transcript.available_tools(Target(session))]
        return Request(target, key, size=PROMPT_BYTES + len("".join(lines).encode()))

    def open(self) -> None:
        if self._client is None:
            self._client = aws_client("bedrock-agentcore", self._settings.timeout_seconds, self._settings.concurrency)

    def score(self, requests: Sequence[Request], *, will_recur: bool) -> list[Score]:
        targets = [request.target for request in requests]
        call = self._call(targets)

        def send() -> tuple[list[dict[str, Any]], Tokens | None]:
            with aws_failures(f"have AgentCore evaluate {self.evaluator.source}"):
                results = self._client.evaluate(**call).get("evaluationResults")
            if results is None:
                raise CallFailed("lost", "The reply was cut off.")
            used = [each.get("tokenUsage") for each in results if "tokenUsage" in each or "errorCode" not in each]
            if not all(used):
                return results, None
            return results, sum(
                (Tokens(each.get("inputTokens", 0), each.get("outputTokens", 0)) for each in used), Tokens()
            )

        size = sum(min(request.size, MAX_INPUT_TOKENS) for request in requests)
        results = self._caller.call(self._account, Tokens(size, self._settings.max_output_tokens * len(targets)), send)
        return [_score_for(target, results) for target in targets]

    def _call(self, targets: Sequence[Target]) -> dict[str, Any]:
        spans = [json.loads(record) for record in targets[0].session.records]
        call: dict[str, Any] = {"evaluatorId": self.evaluator.source, "evaluationInput": {"sessionSpans": spans}}
        if self.evaluator.level == "trace":
            call["evaluationTarget"] = {"traceIds": [target.trace_id for target in targets]}
        elif self.evaluator.level == "tool_call":
            call["evaluationTarget"] = {"spanIds": [target.span_id for target in targets]}
        if references := {json.dumps(each): each for target in targets for each in reference_inputs(target)}:
            call["evaluationReferenceInputs"] = list(references.values())
        return call


def _score_for(target: Target, results: Sequence[dict[str, Any]]) -> Score:
    key, wanted = ("spanId", target.span_id) if target.span_id else ("traceId", target.trace_id)

    def names(result: dict[str, Any], name: str | None) -> bool:
        return wanted is None or result.get("context", {}).get("spanContext", {}).get(key) == name

    # An error that names no target is the whole session's.
    found = [each for each in results if names(each, wanted)]
    found = found or [each for each in results if names(each, None) and "errorCode" in each]
    if len(found) > 1 and any("evaluationDimensionName" in each for each in found):
        raise NoVerdict("The evaluator has several dimensions. Define it by its config file instead.")
    return read_result(found[0]) if found else Score.error("AgentCore returned no result for this target.")
