"""A verdict on each score of one service."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from tracegrade.compare.estimates import Estimate, estimate, holm, mean_of
from tracegrade.compare.matching import Matched, Sessions
from tracegrade.compare.permutation import shuffled_p_values
from tracegrade.compare.policy import Policy
from tracegrade.compare.result import EvaluatorChange, LabelCount, Verdict
from tracegrade.compare.scale import ALPHA, scale_of, worse_sign
from tracegrade.compare.snapshot import Floats, Scorer
from tracegrade.formatting import format_percent, format_value

_POWER = float(special.ndtri(0.8))
_DUST = 1e-9
_MOST_EXACT = 5000  # sessions a side


@dataclass(frozen=True, eq=False)
class Tested:
    """A score that both sides have enough of. `change` holds what is known before the tests."""

    scorer: Scorer
    values: Floats
    scale: float
    estimate: Estimate
    change: EvaluatorChange

    @property
    def worse(self) -> int:
        return worse_sign(self.scorer.lower_is_better)

    @property
    def drop(self) -> float:
        return self.worse * self.estimate.delta


def judge_scores(matched: Matched, policy: Policy, services: int) -> tuple[list[EvaluatorChange], list[Tested]]:
    """The `services` compared share the false alarms equally."""
    measured = [_measure(scorer, matched, policy) for scorer in policy.scorers.values()]
    changes = [each for each in measured if isinstance(each, EvaluatorChange)]
    tested = [each for each in measured if isinstance(each, Tested)]
    for gates in (True, False):
        if not (family := [each for each in tested if each.change.gates == gates]):
            continue
        if gates and matched.design.paired:
            scores = np.stack([-each.worse * each.values / each.scale for each in family], axis=1)
            bounded = np.array([each.scorer.is_bounded for each in family])
            p_values = shuffled_p_values(scores, bounded, matched.design, services)
        else:
            p_values = holm(np.array([each.estimate.p_value(each.worse) for each in family]))
        changes += [
            _judge(each, min(1.0, float(p_value) * services), len(family) * services, matched, policy)
            for each, p_value in zip(family, p_values, strict=True)
        ]
    return changes, tested


def _measure(scorer: Scorer, matched: Matched, policy: Policy) -> Tested | EvaluatorChange | None:
    """A finished change if the score cannot be tested, and None if it applies to neither side."""
    name, sessions, design = scorer.evaluator, matched.sessions, matched.design
    values = sessions.column(lambda run: run.score(name))
    before, after = design.known_by_side(values)
    coverage = [_coverage(sessions, side, name) for side in (0, 1)]
    is_named = name in policy.named
    change = EvaluatorChange(
        evaluator=name,
        service=sessions.label,
        verdict="no_verdict",
        reason="",
        gates=policy.gates(name),
        lower_is_better=scorer.lower_is_better,
        low=scorer.low,
        high=scorer.high,
        baseline=mean_of(before),
        candidate=mean_of(after),
        baseline_sessions=len(before),
        candidate_sessions=len(after),
        baseline_coverage=coverage[0],
        candidate_coverage=coverage[1],
        labels=_labels(sessions, name),
    )
    if coverage == [None, None]:
        return None
    if coverage[0] is None:
        return replace(change, gates=is_named, reason="the baseline has no such score")
    if coverage[1] is None:
        verdict: Verdict = "no_verdict" if is_named else "inconclusive"
        return replace(change, verdict=verdict, reason="the baseline has this score and the candidate has none")
    if refusal := policy.refusals.get(name):
        return replace(change, reason=refusal)
    for side, share in zip(("baseline", "candidate"), coverage, strict=True):
        if share is not None and (share < policy.min_coverage - _DUST or share == 0):
            amount = f"only {format_percent(math.floor(share * 1000) / 1000 or share)}" if share else "none"
            scored = f"{amount} of the {side}'s targets were scored"
            return replace(change, reason=f"{scored}, and a verdict needs {format_percent(policy.min_coverage)}")

    scale = scale_of(scorer.low, scorer.high, float(before.mean()))
    if (found := estimate(values, design, scale)) is None:
        unit = "scenario" if design.paired else "stratum"
        verdict = "no_verdict" if is_named else "inconclusive"
        return replace(change, verdict=verdict, reason=f"no {unit} has this score on both sides")
    return Tested(scorer, values, scale, found, change)


def _coverage(sessions: Sessions, side: int, evaluator: str) -> float | None:
    """The share scored of the targets that it applies to; None if there are none."""
    run, places, service = sessions.runs[side], sessions.places[side], sessions.services[side]
    has_score = ~np.isnan(run.score(evaluator))
    whole = sum(row.scored for row in run.summaries if (row.service or "", row.evaluator) == (service, evaluator))
    # Only the service's total is kept, so the sessions compared get their share of it.
    scored = whole * has_score[places].sum() / max(int(has_score[run.services[service]].sum()), 1)
    targets = scored + run.unscored(evaluator)[places].sum()
    return float(scored / targets) if targets else None


def _labels(sessions: Sessions, evaluator: str) -> tuple[LabelCount, ...]:
    before, after = (
        Counter(
            {row.label: row.targets for row in run.labels if (row.service or "", row.evaluator) == (name, evaluator)}
        )
        for run, name in zip(sessions.runs, sessions.services, strict=True)
    )
    return tuple(
        LabelCount(label=label, baseline=before[label], candidate=after[label])
        for label, _ in (before + after).most_common()
    )


def _judge(tested: Tested, p_value: float, tests: int, matched: Matched, policy: Policy) -> EvaluatorChange:
    found, change = tested.estimate, tested.change
    tolerance, min_drop = (share * tested.scale for share in policy.limits(change.evaluator))
    can_be_shown = found.smallest_p <= ALPHA + _DUST
    verb, a_drop = ("rose", "a rise") if change.lower_is_better else ("fell", "a drop")
    shown = partial(format_value, change.evaluator)
    worsened = f"{verb} from {shown(found.baseline)} to {shown(found.candidate)}"

    verdict: Verdict = "inconclusive"
    more_trials = None
    if p_value <= ALPHA and tested.drop > min_drop + _DUST:
        verdict, reason = "regressed", f"{worsened}, which noise is unlikely to explain"
    elif not can_be_shown or found.largest_move(tested.worse, ALPHA) >= tolerance:
        reason = f"{a_drop} of {shown(tolerance)} cannot be ruled out"
        if tested.drop > min_drop + _DUST:
            reason = f"{worsened}, which may be noise"
        if not can_be_shown:
            reason += "; with so few sessions, no result could be told from noise"
        more_trials = _more_trials(tested, tolerance, min_drop, tests, matched.design.paired)
    elif fallen := _fallen_coverage(tested, matched, policy):
        reason = fallen
    else:
        verdict, reason = "passed", f"{a_drop} of {shown(tolerance)} is ruled out"

    detectable = _detectable_drop(tested, min_drop, tests) if can_be_shown else None
    if verdict == "regressed":  # A drop can be shown by luck, or because it fell on few scenarios.
        detectable = min(detectable or math.inf, tested.drop)
    low, high = interval_of(tested, found)
    gaps_low, gaps_high = _with_gaps_filled(tested)
    return replace(
        change,
        verdict=verdict,
        reason=reason,
        baseline=found.baseline,
        candidate=found.candidate,
        delta=found.delta,
        ci_low=low,
        ci_high=high,
        p_value=p_value,
        tolerance=tolerance,
        detectable_drop=detectable,
        more_trials=more_trials,
        baseline_sessions=found.sizes[0],
        candidate_sessions=found.sizes[1],
        delta_if_gaps_low=gaps_low,
        delta_if_gaps_high=gaps_high,
    )


def interval_of(tested: Tested, found: Estimate) -> tuple[float | None, float | None]:
    """The 95% interval of a change, cut to what the score's scale allows."""
    if (interval := found.interval()) is None:
        return None, None
    reach = max(tested.scale, abs(found.delta)) if tested.scorer.is_bounded else math.inf
    return max(interval[0], -reach), min(interval[1], reach)


def _fallen_coverage(tested: Tested, matched: Matched, policy: Policy) -> str | None:
    change = tested.change
    before, after = change.baseline_coverage or 0, change.candidate_coverage or 0
    if before - after > policy.gate.coverage_drop + _DUST:
        return f"its coverage fell from {format_percent(before)} to {format_percent(after)}"
    # An imported score applies only where there is a result, so results that stop coming leave no gap to count.
    before, after = np.array([change.baseline_sessions, change.candidate_sessions]) / matched.design.counts.sum(axis=0)
    if after < before / 2:
        return f"the share of sessions with this score fell from {format_percent(before)} to {format_percent(after)}"
    return None


def _with_gaps_filled(tested: Tested) -> tuple[float | None, float | None]:
    low, high, found = tested.scorer.low, tested.scorer.high, tested.estimate
    before, after = tested.change.baseline_coverage or 0, tested.change.candidate_coverage or 0
    if low is None or high is None or before == after == 1:
        return None, None
    scored = after * found.candidate - before * found.baseline
    return scored + (1 - after) * low - (1 - before) * high, scored + (1 - after) * high - (1 - before) * low


def _detectable_drop(tested: Tested, min_drop: float, tests: int) -> float | None:
    found = tested.estimate
    if found.df < 1:
        return None
    errors, noise = _errors_to_show(tests), max(found.noise, found.floor)
    drop = errors * noise
    if found.binary:
        # A high pass rate gets noisier as it falls, so the error to allow for is that after the drop.
        rate = 1 - found.baseline if tested.scorer.lower_is_better else found.baseline
        for _ in range(20):
            fallen = max(rate - drop, 0.5)
            growth = max(0, fallen * (1 - fallen) - rate * (1 - rate)) if rate > 0.5 else 0
            drop = errors * math.sqrt(noise**2 + growth / found.sizes[1])
    if tested.scorer.is_bounded and drop > tested.scale:
        return None
    return max(drop, min_drop + _POWER * noise)


def _more_trials(tested: Tested, tolerance: float, min_drop: float, tests: int, paired: bool) -> int | None:
    """Enough to pass or to regress four times in five, whichever comes sooner, if the change seen is the true one."""
    found = tested.estimate
    present, drop = min(found.sizes), tested.drop

    def needed(margin: float, errors: float, spread: float) -> float:
        if margin <= _DUST:
            return math.inf
        return max(present * (spread * errors / margin) ** 2, (present + 2) * found.floor * errors / margin)

    df = found.df if paired and found.groups > 1 else math.inf
    to_pass = needed(tolerance - max(drop, 0), special.stdtrit(df, 1 - ALPHA) + _POWER, found.spread)
    to_regress = needed(drop * (drop > min_drop + _DUST), _errors_to_show(tests), found.noise)
    if (sessions := min(to_pass, to_regress)) == math.inf:
        return None

    def settles(size: int) -> bool:
        grown = replace(found, sizes=(size, size), df=2 * size - 2)
        is_shown = drop > min_drop + _DUST and grown.p_value(tested.worse) * tests <= ALPHA
        return is_shown or grown.largest_move(tested.worse, ALPHA) < tolerance

    # Near a rate of 0 or 1, the exact test and interval need more than the normal curve says.
    while found.exact and sessions < _MOST_EXACT and not settles(math.ceil(sessions)):
        sessions = math.ceil(sessions) + 1
    return max(1, math.ceil((sessions - present) / (found.groups if paired else 1)))


def _errors_to_show(tests: int) -> float:
    """How many standard errors a drop must be for four comparisons in five to show it."""
    return float(special.ndtri(1 - ALPHA / tests)) + _POWER
