"""Hard limits that the settings add to the gate: minimums, scenarios that must pass, and budgets."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import duckdb
import numpy as np

from tracegrade.compare.baseline_file import masked_name
from tracegrade.compare.matching import shown_service
from tracegrade.compare.policy import Policy
from tracegrade.compare.result import Ratio, RuleResult, UsageChange, Verdict
from tracegrade.compare.snapshot import Snapshot
from tracegrade.compare.usage import usage_of
from tracegrade.errors import suggestion
from tracegrade.evaluators.minimums import check_minimums
from tracegrade.formatting import format_number, format_percent
from tracegrade.settings import Settings
from tracegrade.store import Database, Manifest
from tracegrade.store.database import Catalog

EXAMPLES = 3
BUDGET_DIGITS = 6  # So that a value just over its budget does not read as equal to it.
_VERDICTS: dict[str, Verdict] = {"met": "passed", "missed": "regressed", "no_verdict": "no_verdict"}


def minimums(candidate: Snapshot, settings: Settings, labelled: bool) -> Iterator[RuleResult]:
    """The check of `run --min`, on the candidate's summary."""
    if not settings.scoring.minimums:
        return
    catalog = Catalog(Path(), [(Path(), Manifest(candidate.name, created_at=""))], drafting=True)
    with Database(duckdb.connect(), catalog) as db:
        db.insert("evaluators", [scorer.model_dump() for scorer in candidate.evaluators.values()])
        db.insert("service_summary", [row.model_dump() for row in candidate.summaries])
        named = {masked_name(name): minimum for name, minimum in settings.scoring.minimums.items()}
        scoring = settings.scoring.model_copy(update={"minimums": named})
        results = check_minimums(
            db, settings.model_copy(update={"scoring": scoring}), complete=not candidate.incomplete_reasons
        )
    for result in results:
        yield RuleResult(
            kind="minimum",
            subject=result.evaluator,
            service=result.service if labelled else None,
            verdict=_VERDICTS[result.status],
            reason=result.reason.replace(f" in {result.service} ", " ", 1),  # `service` says it.
            limit=result.minimum,
            value=result.mean,
        )


def must_pass(candidate: Snapshot, policy: Policy) -> Iterator[RuleResult]:
    """One failed trial is enough, whatever the baseline did."""
    if not policy.gate.must_pass:
        return
    gating = [name for name in candidate.evaluators if policy.gates(name)]
    failing = {name: candidate.has("failing", name) for name in gating}
    is_judged = np.zeros(len(candidate), dtype=bool)
    has_gap = is_judged.copy()
    for name in gating:
        if candidate.evaluators[name].is_bounded:
            is_judged |= ~np.isnan(candidate.score(name))
            has_gap |= candidate.has("unscored", name)
    known = sorted(set(candidate.scenarios) - {""})
    for pattern in policy.gate.must_pass:
        result = partial(RuleResult, kind="must_pass", service=None)
        if not (scenarios := [name for name in known if name == masked_name(pattern) or fnmatchcase(name, pattern)]):
            reason = f"{pattern} must pass, and the candidate has no such scenario.{suggestion(pattern, known)}"
            yield result(subject=pattern, verdict="no_verdict", reason=reason)
        for scenario in scenarios:
            trials = np.flatnonzero(candidate.scenarios == scenario)
            failed = [name for name in gating if failing[name][trials].any()]
            if failed:
                examples = trials[np.any([failing[name][trials] for name in failed], axis=0)]
                count = f"{len(examples)} of {len(trials)} trials"
                yield result(
                    subject=scenario,
                    verdict="regressed",
                    reason=f"{scenario} must pass, and {count} failed {', '.join(failed)}.",
                    examples=tuple(filter(None, candidate.session_ids[examples]))[:EXAMPLES],
                )
            elif unknown := (has_gap | ~is_judged)[trials].sum():
                reason = f"{scenario} must pass, and {unknown} of {len(trials)} trials were not fully scored."
                yield result(subject=scenario, verdict="no_verdict", reason=reason)
            else:
                yield result(subject=scenario, verdict="passed", reason=f"{scenario} passed in every trial.")


def budgets(
    candidate: Snapshot, changes: Sequence[UsageChange], policy: Policy, labelled: bool
) -> Iterator[RuleResult]:
    """Limits on the candidate hold for each of its services, new ones too."""
    for measure, budget in policy.gate.budgets.items():
        for service, places in candidate.services.items():
            label = shown_service(service) if labelled else None
            result = partial(RuleResult, kind="budget", service=label)
            usage = usage_of(candidate.usage[measure][places])
            traced = max(1, int((candidate.turns[places] > 0).sum()))
            if usage is None or usage.sessions / traced < policy.min_coverage:
                known = f"{usage.sessions if usage else 0:,} of the candidate's {len(places):,} sessions"
                yield result(subject=measure, verdict="no_verdict", reason=f"{measure} is known for only {known}.")
                continue
            for name, limit, value in (("mean", budget.mean, usage.mean), ("p95", budget.p95, usage.p95)):
                if limit is not None:
                    within = round(value, 9) <= limit
                    yield result(
                        subject=f"{measure} {name}",
                        verdict="passed" if within else "regressed",
                        reason=f"The {name} of {measure} is {format_number(value, BUDGET_DIGITS)}, "
                        f"{'within' if within else 'over'} its budget of {format_number(limit, BUDGET_DIGITS)}.",
                        limit=limit,
                        value=value,
                    )
            change = next((each for each in changes if (each.measure, each.service) == (measure, label)), None)
            if budget.increase is not None and change is not None:
                verdict, reason, rise = _increase(change, budget.increase)
                yield result(
                    subject=f"{measure} increase", verdict=verdict, reason=reason, limit=budget.increase, value=rise
                )


def _increase(change: UsageChange, limit: float) -> tuple[Verdict, str, float | None]:
    """The usual session and the mean must both hold: a few runaway sessions move only the mean."""
    ratios: list[Ratio] = [ratio for ratio in (change.typical_ratio, change.mean_ratio) if ratio]
    if not ratios:
        return "no_verdict", f"{change.measure} is unknown or nil in the baseline, so its rise is unknown.", None
    over = [ratio for ratio in ratios if round(ratio.value - 1, 9) > limit and (ratio.ci_low or 0) > 1]
    rise = max(ratio.value for ratio in over or ratios) - 1
    moved = f"{change.measure} {'rose' if rise > 0 else 'fell'} by {format_percent(abs(rise))}"
    budget = f"its budget of {format_percent(limit)}"
    if over:
        return "regressed", f"{moved}, over {budget}.", rise
    if all(ratio.ci_high is not None and ratio.ci_high <= 1 + limit for ratio in ratios):
        return "passed", f"{moved}, within {budget}.", rise
    return "inconclusive", f"{moved}, and a rise over {budget} cannot be ruled out.", rise
