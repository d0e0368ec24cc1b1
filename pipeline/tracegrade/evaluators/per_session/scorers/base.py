"""What turns a target into a score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import SupportsFloat

from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.score import Score
from tracegrade.evaluators.per_session.session import Target


@dataclass(frozen=True)
class Request:
    """A target that takes a remote call. It holds no prompt, since a session's prompts repeat its whole history."""

    target: Target
    key: str | None = None  # In the verdict cache. None is never cached.
    evidence_key: str | None = None  # Requests that share it are sent one after another, for the prompt cache.
    size: int = 0  # The bytes that the model will read, over all its calls.
    calls: int = 1  # For a library, which decides that itself, a guess.
    is_shortened: bool = False


class Scorer:
    at_once = 1
    needs_records = False

    def __init__(self, evaluator: SessionEvaluator) -> None:
        self.evaluator = evaluator

    def prepare(self, target: Target) -> Score | Request | None:
        """The score if it takes no remote call. None if this target gets no result at all."""
        raise NotImplementedError

    def open(self) -> None:
        """Called from the main thread before any `score`."""

    def score(self, requests: Sequence[Request], *, will_recur: bool) -> list[Score]:
        """Up to `at_once` requests of one session. It runs in a thread."""
        raise NotImplementedError


def without_a_call(evaluator: SessionEvaluator, target: Target, worst_label: str | None = None) -> Score | None:
    """The score of a target that a judge must not be asked about."""
    if target.call_index is not None:
        if target.turn.user_prompt is None:
            return Score.skipped("The turn's prompt was not recorded.")
        if target.call.arguments is None and evaluator.source != "Builtin.ToolSelectionAccuracy":
            return Score.skipped("The call's arguments were not recorded.")
        return None
    if any(turn.crashed for turn in target.turns) and all(turn.answered is False for turn in target.turns):
        return worst_score(evaluator, "The agent crashed without answering.", worst_label)
    if any(not turn.crashed and (turn.answered is None or turn.user_prompt is None) for turn in target.turns):
        return Score.skipped("The prompt or the answer was not recorded.")
    return None


def worst_score(evaluator: SessionEvaluator, reason: str, label: str | None = None) -> Score:
    worst = evaluator.high if evaluator.lower_is_better else evaluator.low
    return (
        Score(worst, reason, label) if evaluator.crash_is_worst and worst is not None else Score.not_applicable(reason)
    )


def checked(score: Score, evaluator: SessionEvaluator) -> Score:
    """A score from outside, made safe to store and to average."""
    label, explanation = (None if text is None else _storable(str(text)) for text in (score.label, score.explanation))
    if score.status != "scored":
        return replace(score, value=None, label=None, explanation=explanation)
    if score.value is None:
        return Score(None, explanation, label) if label else Score.error("The result has neither a value nor a label.")
    if not isinstance(score.value, SupportsFloat) or not math.isfinite(score.value):
        return Score.error(f"{score.value!r} is not a finite number.")
    low = -math.inf if evaluator.low is None else evaluator.low
    high = math.inf if evaluator.high is None else evaluator.high
    if not low - 1e-9 <= float(score.value) <= high + 1e-9:
        return Score.error(f"{score.value!r} is outside the evaluator's scale, from low = {low:g} to high = {high:g}.")
    return Score(min(max(float(score.value), low), high), explanation, label)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
