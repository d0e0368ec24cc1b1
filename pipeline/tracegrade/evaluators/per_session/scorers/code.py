"""Evaluators that are code: a Python function, or a JSON Schema."""

import json
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from inspect import iscoroutine, signature
from pathlib import Path
from typing import Any

from tracegrade.errors import UsageError
from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.judges.protocol import NoVerdict
from tracegrade.evaluators.per_session.score import Score
from tracegrade.evaluators.per_session.scorers.base import Scorer, checked
from tracegrade.evaluators.per_session.session import Target
from tracegrade.evaluators.per_session.user_code import load_function

_ARGUMENTS = {"session": ("session",), "trace": ("session", "turn"), "tool_call": ("session", "call")}


def run_user_code(evaluator: SessionEvaluator, work: Callable[[], Score]) -> Score:
    """Whatever the user's code raises is that target's error, and whatever it prints stays out of the results."""
    try:
        with redirect_stdout(sys.stderr):
            return checked(work(), evaluator)
    except NoVerdict as error:
        return checked(Score.error(str(error)), evaluator)
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return checked(Score.error(f"{error!r} at {Path(frame.filename).name}:{frame.lineno}"), evaluator)


def function_of(evaluator: SessionEvaluator, arguments: Sequence[str]) -> Callable[..., Any]:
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
        self._function = function_of(evaluator, self._names)

    def prepare(self, target: Target) -> Score:
        return run_user_code(
            self.evaluator, lambda: _as_score(self._function(*(getattr(target, name) for name in self._names)))
        )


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


class SchemaScorer(Scorer):
    def __init__(self, evaluator: SessionEvaluator, schema: Any) -> None:
        import jsonschema_rs

        super().__init__(evaluator)
        try:
            self._validator = jsonschema_rs.validator_for(schema, validate_formats=True, offline=True)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            fault = str(error).partition("\n")[0]
            raise UsageError(f"the json_schema of {evaluator.id} is not a JSON Schema: {fault}") from error

    def prepare(self, target: Target) -> Score:
        if target.turn.answered is None:
            return Score.skipped("The answer was not recorded.")
        return run_user_code(self.evaluator, lambda: self._validate(target.turn.response))

    def _validate(self, answer: str | None) -> Score:
        fault = "The agent gave no answer." if answer is None else self._fault(answer)
        return replace(_as_score(fault is None), explanation=fault)

    def _fault(self, answer: str) -> str | None:
        try:
            value = json.loads(answer, parse_constant=int)  # NaN and Infinity are not JSON.
        except ValueError:
            return "The answer is not JSON."
        error = next(self._validator.iter_errors(value), None)
        return f"{'.'.join(['$', *map(str, error.instance_path)])}: {error.message[:500]}" if error else None
