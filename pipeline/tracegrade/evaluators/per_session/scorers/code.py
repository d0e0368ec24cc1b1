"""Evaluators that are code: a Python function, an AgentCore Lambda evaluator, or a JSON Schema."""

import json
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from inspect import iscoroutine, signature
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tracegrade.errors import TracegradeError, UsageError
from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.judges.aws import aws_client, aws_failures
from tracegrade.evaluators.per_session.judges.caller import pause_after
from tracegrade.evaluators.per_session.judges.protocol import CallFailed
from tracegrade.evaluators.per_session.score import Score
from tracegrade.evaluators.per_session.scorers.agentcore import read_result, reference_inputs
from tracegrade.evaluators.per_session.scorers.base import Request, Scorer, checked
from tracegrade.evaluators.per_session.session import Target
from tracegrade.evaluators.per_session.user_code import load_function
from tracegrade.settings.judge import JudgeSettings

MAX_LAMBDA_BYTES = 6 * 2**20
_ARGUMENTS = {"session": ("session",), "trace": ("session", "turn"), "tool_call": ("session", "call")}


def _run(evaluator: SessionEvaluator, work: Callable[[], Score]) -> Score:
    """Whatever the user's code raises is that target's error, and whatever it prints stays out of the results."""
    try:
        with redirect_stdout(sys.stderr):
            return checked(work(), evaluator)
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return checked(Score.error(f"{error!r} at {Path(frame.filename).name}:{frame.lineno}"), evaluator)


def _function_of(evaluator: SessionEvaluator, arguments: Sequence[str]) -> Callable[..., Any]:
    function = load_function(evaluator.source)
    try:
        signature(function).bind(*arguments)
    except TypeError as error:
        raise UsageError(
            f"{evaluator.source} must take ({', '.join(arguments)}), as {evaluator.id} is at {evaluator.level} level."
        ) from error
    return function


class FunctionScorer(Scorer):
    def __init__(self, evaluator: SessionEvaluator) -> None:
        super().__init__(evaluator)
        self._names = _ARGUMENTS[evaluator.level]
        self._function = _function_of(evaluator, self._names)

    def prepare(self, target: Target) -> Score:
        return _run(self.evaluator, lambda: _as_score(self._function(*(getattr(target, name) for name in self._names))))


def _as_score(result: Any) -> Score:
    if iscoroutine(result):
        import asyncio

        result = asyncio.run(result)
    if hasattr(result, "item"):  # NumPy's booleans are not numbers.
        result = result.item()
    if result is None:
        return Score.not_applicable("The function returned None.")
    if isinstance(result, bool):
        return Score(result, label="Pass" if result else "Fail")
    return result if isinstance(result, Score) else Score(result)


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
        return Score.error(f"The function must reply with a label or an errorCode, not {str(reply)[:200]}")
    return read_result(reply)


class HandlerScorer(Scorer):
    needs_records = True

    def __init__(self, evaluator: SessionEvaluator) -> None:
        super().__init__(evaluator)
        self._handler = _function_of(evaluator, ("event", "context"))

    def prepare(self, target: Target) -> Score:
        context = SimpleNamespace(
            function_name=self.evaluator.id, aws_request_id="local", get_remaining_time_in_millis=lambda: 60_000
        )
        return _run(
            self.evaluator, lambda: _lambda_score(self._handler(_lambda_event(self.evaluator, target), context))
        )


class LambdaScorer(Scorer):
    """Its results are never cached: the function may have changed behind its ARN."""

    needs_records = True

    def __init__(self, evaluator: SessionEvaluator, timeout_seconds: float, settings: JudgeSettings) -> None:
        super().__init__(evaluator)
        self._timeout_seconds, self._settings = timeout_seconds, settings
        self._client: Any = None

    def prepare(self, target: Target) -> Request:
        return Request(target)

    def open(self) -> None:
        if self._client is None:
            parts = self.evaluator.source.split(":")
            region = {"region_name": parts[3]} if parts[0] == "arn" and len(parts) > 3 else {}
            self._client = aws_client("lambda", self._timeout_seconds, self._settings.concurrency, **region)

    def score(self, requests: Sequence[Request], *, will_recur: bool) -> list[Score]:
        payload = json.dumps(_lambda_event(self.evaluator, requests[0].target), separators=(",", ":")).encode()
        if len(payload) > MAX_LAMBDA_BYTES:
            return [Score.error("The session is over Lambda's limit of 6 MB. Run the function here, with `handler`.")]
        attempt = 1
        while True:
            try:
                return [self._invoke(payload)]
            except CallFailed as failure:
                if failure.kind == "unreachable":
                    raise TracegradeError(f"cannot invoke {self.evaluator.source}: {failure}") from failure
                if failure.kind != "throttled" or attempt >= self._settings.attempts:
                    raise
                time.sleep(pause_after(attempt, self._settings))
                attempt += 1

    def _invoke(self, payload: bytes) -> Score:
        with aws_failures(f"invoke {self.evaluator.source}"):
            response = self._client.invoke(FunctionName=self.evaluator.source, Payload=payload)
            text = response["Payload"].read().decode(errors="replace")
        if response.get("FunctionError"):
            return Score.error(f"The function failed: {text[:500]}")
        try:
            return _lambda_score(json.loads(text))
        except ValueError:
            return _lambda_score(text)


class SchemaScorer(Scorer):
    def __init__(self, evaluator: SessionEvaluator, schema: Any) -> None:
        from jsonschema import SchemaError, validators
        from referencing import Registry

        super().__init__(evaluator)
        validator = validators.validator_for(schema)
        try:
            validator.check_schema(schema)
        except SchemaError as error:
            raise UsageError(f"the json_schema of {evaluator.id} is not a JSON Schema: {error.message}") from error
        # An empty registry keeps a `$ref` from being fetched.
        self._validator = validator(schema, registry=Registry(), format_checker=validator.FORMAT_CHECKER)

    def prepare(self, target: Target) -> Score:
        if target.turn.answered is None:
            return Score.skipped("The answer was not recorded.")
        return _run(self.evaluator, lambda: self._validate(target.turn.response))

    def _validate(self, answer: str | None) -> Score:
        fault = "The agent gave no answer." if answer is None else self._fault(answer)
        return replace(_as_score(fault is None), explanation=fault)

    def _fault(self, answer: str) -> str | None:
        try:
            value = json.loads(answer, parse_constant=int)  # NaN and Infinity are not JSON.
        except ValueError:
            return "The answer is not JSON."
        error = next(self._validator.iter_errors(value), None)
        return error and f"{error.json_path}: {error.message[:500]}"
