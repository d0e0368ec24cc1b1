"""The scenarios that broke, were fixed, or pass only sometimes."""

from collections.abc import Collection, Sequence

import numpy as np

from tracegrade.compare.gate import Tested
from tracegrade.compare.matching import Matched
from tracegrade.compare.result import ScenarioChange, ScenarioScore, ScenarioStatus
from tracegrade.compare.snapshot import Flags, Places


def scenario_changes(matched: Matched, scores: Sequence[Tested], regressed: Collection[str]) -> list[ScenarioChange]:
    """Broken: its pass rate on some score fell by more than half its trials. Flaky: the candidate's trials disagree."""
    design = matched.design
    if not design.paired or not scores:
        return []
    names = [score.scorer.evaluator for score in scores]
    scored = np.array([~np.isnan(score.values) for score in scores])
    failed = scored & np.array([matched.sessions.has("failing", name) for name in names])
    trials = np.array([design.totals(flags) for flags in scored])  # score, scenario, side
    passes = np.array([design.totals(flags) for flags in scored & ~failed])
    rates = passes / np.maximum(trials, 1)
    drops = np.round(np.where(trials.all(axis=2), rates[..., 0] - rates[..., 1], 0), 9)
    statuses: dict[ScenarioStatus, Flags] = {
        "broken": drops > 0.5,
        "flaky": (passes[..., 1] > 0) & (passes[..., 1] < trials[..., 1]),
        "fixed": drops < -0.5,
    }

    ids = matched.sessions.column(lambda run: run.session_ids)
    examples = [
        {
            (side, fails): _first_in_each_group(matched, flags & (design.is_candidate == side) & (failures == fails))
            for side in (False, True)
            for fails in (False, True)
        }
        for flags, failures in zip(scored, failed, strict=True)
    ]
    counts = np.stack([passes[..., 0], trials[..., 0], passes[..., 1], trials[..., 1]], axis=2).astype(int)
    # With few trials, noise alone breaks many scenarios, so those behind a score that regressed come first.
    weights = np.abs(drops) * np.where([name in regressed for name in names], 2 * len(names), 1)[:, None]
    changes = []
    listed = np.zeros(len(matched.group_names), dtype=bool)
    for status, holds in statuses.items():
        groups = np.flatnonzero(holds.any(axis=0) & ~listed)
        listed[groups] = True
        for group in groups[np.argsort(-(weights * holds)[:, groups].sum(axis=0), kind="stable")]:
            behind = sorted(np.flatnonzero(holds[:, group]), key=lambda score: -weights[score, group])
            first, was_fixed = examples[behind[0]], status == "fixed"
            before = first[False, was_fixed][group]
            before = before if before >= 0 else first[False, not was_fixed][group]
            changes.append(
                ScenarioChange(
                    scenario=matched.group_names[group],
                    service=matched.sessions.label,
                    status=status,
                    scores=tuple(_score(names[score], *counts[score, group].tolist()) for score in behind),
                    baseline_example=(ids[before] or None) if before >= 0 else None,
                    candidate_example=ids[first[True, not was_fixed][group]] or None,
                )
            )
    return changes


def _score(evaluator: str, passed_before: int, before: int, passed_after: int, after: int) -> ScenarioScore:
    return ScenarioScore(
        evaluator=evaluator,
        baseline_passed=passed_before,
        baseline_trials=before,
        candidate_passed=passed_after,
        candidate_trials=after,
    )


def _first_in_each_group(matched: Matched, chosen: Flags) -> Places:
    """A row for each scenario, or -1."""
    rows = np.flatnonzero(chosen)
    groups, firsts = np.unique(matched.design.groups[rows], return_index=True)
    found = np.full(len(matched.group_names), -1)
    found[groups] = rows[firsts]
    return found
