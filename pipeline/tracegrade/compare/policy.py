"""The gate's settings, applied to the evaluators that two runs have."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from tracegrade.compare.baseline_file import masked_name
from tracegrade.compare.snapshot import Scorer, Snapshot
from tracegrade.errors import UsageError
from tracegrade.evaluators.registry import resolve_id
from tracegrade.settings import Settings
from tracegrade.settings.gate import GateSettings


@dataclass(frozen=True, kw_only=True)
class Policy:
    gate: GateSettings
    min_coverage: float
    scorers: dict[str, Scorer]
    named: list[str]  # by --gate
    refusals: dict[str, str]  # why an evaluator's scores cannot be compared
    tolerances: dict[str, float] = field(default_factory=dict)
    min_drops: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, baseline: Snapshot, candidate: Snapshot, settings: Settings) -> Self:
        scorers = dict(sorted((baseline.evaluators | candidate.evaluators).items()))
        refusals = {}
        for name in baseline.evaluators.keys() & candidate.evaluators.keys():
            before, after = baseline.evaluators[name], candidate.evaluators[name]
            scorers[name] = _on_one_scale(before, after)
            if difference := _difference(before, after):
                refusals[name] = f"{difference}, so the scores cannot be compared. Score both runs the same way"
        policy = cls(
            gate=settings.gate,
            min_coverage=settings.scoring.min_coverage,
            scorers=scorers,
            named=[resolve_id(masked_name(typed), scorers) for typed in settings.gate.evaluators] if scorers else [],
            refusals=refusals,
        )
        policy.tolerances.update(policy._by_id(settings.gate.tolerances, "tolerances"))
        policy.min_drops.update(policy._by_id(settings.gate.min_drops, "min_drops"))
        return policy

    def _by_id(self, typed: Mapping[str, float], setting: str) -> dict[str, float]:
        """One settings file serves runs with and without a judge, so a name that neither run has is no error."""
        found = {}
        for name, value in typed.items():
            try:
                found[resolve_id(masked_name(name), self.scorers)] = value
            except UsageError as error:
                self.warnings.append(f"An entry of `{setting}` under [gate] was not used: {error}")
        return found

    def gates(self, evaluator: str) -> bool:
        return evaluator in self.named if self.named else self.scorers[evaluator].gates

    def limits(self, evaluator: str) -> tuple[float, float]:
        """The tolerance, and the largest drop that is never a regression, as shares of the scale."""
        tolerance = self.tolerances.get(evaluator, self.gate.tolerance)
        # Whoever asks for a tolerance under the default `min_drop` wants so small a drop to count.
        min_drop = (
            self.gate.min_drop if "min_drop" in self.gate.model_fields_set else min(self.gate.min_drop, tolerance)
        )
        return tolerance, self.min_drops.get(evaluator, min_drop)


def _difference(before: Scorer, after: Scorer) -> str | None:
    if before.kind != after.kind:
        return f"it is of the kind {before.kind} in the baseline and {after.kind} in the candidate"
    if before.judge != after.judge:
        return (
            f"its judge is {before.judge or 'unknown'} in the baseline and {after.judge or 'unknown'} in the candidate"
        )
    if before.version != after.version:
        return f"its version is {before.version} in the baseline and {after.version} in the candidate"
    if before.lower_is_better != after.lower_is_better:
        return "lower is better in only one of the runs"
    return None


def _on_one_scale(before: Scorer, after: Scorer) -> Scorer:
    """An imported score's scale is told from its values, so two runs may disagree on it."""
    low = None if before.low is None or after.low is None else min(before.low, after.low)
    high = None if before.high is None or after.high is None else max(before.high, after.high)
    return after.model_copy(update={"low": low, "high": high})
