"""What a comparison found. Nothing here holds conversation text.

Scores are on each evaluator's own scale, and every `delta` is the candidate minus the baseline. `service` is None when
each run holds one service. Rates and shares run from 0 to 1. What is unknown is None.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import orjson

Verdict = Literal["regressed", "passed", "inconclusive", "no_verdict"]
Measure = Literal["latency_ms", "tokens", "cost_usd"]
ScenarioStatus = Literal["broken", "fixed", "flaky", "added", "gone", "changed"]
CauseKind = Literal[
    "tool_used",
    "tool_failed",
    "tool_repeated",
    "argument_missing",
    "any_failed",
    "any_repeated",
    "no_tool_called",
    "turn_unanswered",
    "model",
    "system_prompt",
    "tool_schema",
    "tool_declared",
]
SETUP_KINDS = ("model", "system_prompt", "tool_schema", "tool_declared")
"""The causes that are about what the agent was given. The others are about what it did."""


@dataclass(frozen=True, kw_only=True)
class Side:
    """One of the two runs."""

    name: str
    sessions: int
    compared_sessions: int
    services: tuple[str, ...]
    incomplete_reasons: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ServiceVerdict:
    service: str | None
    verdict: Verdict
    paired: bool
    scenarios: int  # those compared; 0 unless paired
    baseline_sessions: int
    candidate_sessions: int
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class LabelCount:
    label: str
    baseline: int
    candidate: int


@dataclass(frozen=True, kw_only=True)
class EvaluatorChange:
    """One evaluator in one service. Only those with `gates` decide the overall verdict."""

    evaluator: str
    service: str | None
    verdict: Verdict
    reason: str
    gates: bool
    lower_is_better: bool
    low: float | None  # the ends of its scale; None if unbounded
    high: float | None
    baseline: float | None = None
    candidate: float | None = None
    delta: float | None = None
    ci_low: float | None = None  # the 95% interval of `delta`
    ci_high: float | None = None
    p_value: float | None = None  # one-sided, for getting worse, adjusted for the other evaluators and services
    tolerance: float | None = None
    detectable_drop: float | None = None  # the smallest that this data would show four times in five, or did show
    more_trials: int | None = None  # to settle an inconclusive result: per scenario if paired, else sessions a side
    baseline_sessions: int = 0
    candidate_sessions: int = 0
    baseline_coverage: float | None = None
    candidate_coverage: float | None = None
    delta_if_gaps_low: float | None = None  # the range of `delta` over whatever the unscored targets might have scored
    delta_if_gaps_high: float | None = None
    labels: tuple[LabelCount, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Latency, tokens or cost of one session on one side."""

    sessions: int
    mean: float
    median: float
    p95: float
    p95_low: float | None  # the 95% interval of `p95`; an end is None if there are too few sessions to bound it
    p95_high: float | None
    total: float


@dataclass(frozen=True, kw_only=True)
class Ratio:
    """The candidate over the baseline, with its 95% interval."""

    value: float
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True, kw_only=True)
class UsageChange:
    measure: Measure
    service: str | None
    baseline: Usage | None
    candidate: Usage | None
    typical_ratio: Ratio | None  # of geometric means: what happened to the usual session
    mean_ratio: Ratio | None  # of means: what happens to the bill


@dataclass(frozen=True, kw_only=True)
class RuleResult:
    """A minimum, a scenario that must pass, or a budget. A rule that is broken has the verdict `regressed`."""

    kind: Literal["minimum", "must_pass", "budget"]
    subject: str
    service: str | None
    verdict: Verdict
    reason: str
    limit: float | None = None
    value: float | None = None
    examples: tuple[str, ...] = ()  # the candidate's session ids


@dataclass(frozen=True, kw_only=True)
class Link:
    """A score that a cause goes with. `effect` is the part of the score's `delta` that moves with the cause."""

    evaluator: str
    effect: float


@dataclass(frozen=True, kw_only=True)
class Cause:
    """Something that the agent does more or less often than before. Evidence, not proof.

    `subject` is the tool or the model, a system prompt's hash, or "agent". The rates are shares of sessions.
    `detail` is the argument's name, a tool schema's hash, or None. `replaces` is the model, or the hash of the prompt
    or schema, that lost the most share. A prompt's hash is `compare.fingerprint` of its text. The examples show the
    change, and with paired runs the two lists hold trials of the same scenarios in the same order.
    """

    kind: CauseKind
    subject: str
    service: str | None
    description: str
    baseline_rate: float
    candidate_rate: float
    z: float
    p_value: float  # two-sided, adjusted for the other features
    detail: str | None = None
    replaces: str | None = None
    goes_with: tuple[Link, ...] = ()
    baseline_examples: tuple[str, ...] = ()
    candidate_examples: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ScenarioScore:
    """How many of a scenario's scored trials passed one evaluator."""

    evaluator: str
    baseline_passed: int
    baseline_trials: int
    candidate_passed: int
    candidate_trials: int


@dataclass(frozen=True, kw_only=True)
class ScenarioChange:
    """A scenario worth a look. One known only by its first prompt is named `prompt:<hash>`.

    `scores` holds the gating evaluators behind the status. For a broken scenario, the baseline's example passed the
    first of them and the candidate's failed it.
    """

    scenario: str
    service: str | None
    status: ScenarioStatus
    scores: tuple[ScenarioScore, ...] = ()
    baseline_example: str | None = None
    candidate_example: str | None = None


@dataclass(frozen=True, kw_only=True)
class SliceChange:
    """A gating evaluator among the sessions where `by` is `value`. Slices inform, and never gate."""

    by: str
    value: str
    service: str | None
    evaluator: str
    baseline_sessions: int
    candidate_sessions: int
    baseline: float | None
    candidate: float | None
    delta: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None  # one-sided, adjusted for the other slices; None if the slice is too small to test
    worse: bool = False


@dataclass(frozen=True, kw_only=True)
class MixShare:
    """The share of each side's sessions where `by` is `value`, for runs that are not paired."""

    by: str
    value: str
    service: str | None
    baseline_share: float
    candidate_share: float
    moved: bool


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Gating evaluators come first, worst first. Causes come most likely first, and scenarios broken first."""

    verdict: Verdict
    reasons: tuple[str, ...]
    paired: bool
    method: str  # a sentence on how the sessions were matched
    strict: bool
    baseline: Side
    candidate: Side
    services: tuple[ServiceVerdict, ...] = ()
    evaluators: tuple[EvaluatorChange, ...] = ()
    rules: tuple[RuleResult, ...] = ()
    usage: tuple[UsageChange, ...] = ()
    causes: tuple[Cause, ...] = ()
    scenarios: tuple[ScenarioChange, ...] = ()
    slices: tuple[SliceChange, ...] = ()
    mix: tuple[MixShare, ...] = ()
    warnings: tuple[str, ...] = ()
    report_folder: Path | None = None  # set once the reports are written

    @property
    def exit_code(self) -> int:
        return {"regressed": 1, "passed": 0, "inconclusive": int(self.strict), "no_verdict": 3}[self.verdict]

    def to_dict(self) -> dict[str, Any]:
        """What regression.json holds."""
        found: dict[str, Any] = orjson.loads(orjson.dumps(replace(self, report_folder=None)))
        del found["report_folder"]
        return found | {"exit_code": self.exit_code}
