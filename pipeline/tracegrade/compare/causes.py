"""What the agent does differently, ranked by the evidence that it changed. No model, and no references, are needed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from scipy import special

from tracegrade.compare.estimates import Design, benjamini_hochberg, cluster_effect, estimate, mantel_haenszel_weights
from tracegrade.compare.features import FEWEST_SESSIONS, Feature, features_of
from tracegrade.compare.gate import Tested
from tracegrade.compare.matching import Matched
from tracegrade.compare.result import SETUP_KINDS, Cause, CauseKind, Link
from tracegrade.compare.scale import ALPHA
from tracegrade.compare.snapshot import Flags, Floats, Texts
from tracegrade.formatting import format_percent

FEWEST_SCENARIOS = 5
EXAMPLES = 3
MOST_OF_ONE_SETUP_KIND = 3
"""An upgrade can rewrite every tool's schema at once, which must not bury what the agent now does."""

_OF_A_TOOL = ("tool_used", "tool_failed", "tool_repeated", "argument_missing")
_UPSTREAM = {"tool_failed": -2, "turn_unanswered": -1}
_EXPLAINED_BY = {"no_tool_called": "tool_used", "any_failed": "tool_failed", "any_repeated": "tool_repeated"}
_WORDING: dict[CauseKind, str] = {
    "tool_used": "{subject} is called in {after} of sessions",
    "tool_failed": "{subject} fails in {after} of sessions",
    "tool_repeated": "{subject} is called again with the same arguments in {after} of sessions",
    "argument_missing": "{subject} is called without the argument {detail} in {after} of the sessions that call it",
    "any_failed": "Some tool fails in {after} of sessions",
    "any_repeated": "Some tool is called again with the same arguments in {after} of sessions",
    "no_tool_called": "No tool is called in {after} of sessions",
    "turn_unanswered": "A turn goes unanswered in {after} of sessions",
    "model": "The model {subject} is used in {after} of sessions",
    "system_prompt": "Another system prompt ({subject}) is used in {after} of sessions",
    "tool_schema": "{subject} has another schema or description in {after} of the sessions that declare it",
    "tool_declared": "{subject} is offered to the model in {after} of sessions",
}


@dataclass(frozen=True)
class _Shift:
    feature: Feature
    before: float
    after: float
    z: float

    @property
    def change(self) -> float:
        return self.after - self.before


def find_causes(matched: Matched, scores: Sequence[Tested], services: int = 1) -> list[Cause]:
    shifts = [shift for feature in features_of(matched.sessions) if (shift := _shift(feature, matched.design))]
    p_values = benjamini_hochberg(2 * special.ndtr(-np.abs([shift.z for shift in shifts]))) * services
    significant = [(shift, float(p)) for shift, p in zip(shifts, p_values, strict=True) if p <= ALPHA]
    # A renamed argument is one gone and one new, with equal evidence: the one gone says more.
    significant.sort(key=lambda each: (-round(abs(each[0].z), 9), _order(each[0]), each[0].z < 0))

    ids = matched.sessions.column(lambda run: run.session_ids)
    causes = []
    seen: Counter[tuple[str, str]] = Counter()
    for shift, p_value in significant:
        kind = shift.feature.kind
        key = ("tool", shift.feature.subject) if kind in _OF_A_TOOL else ("kind", kind)
        seen[key] += 1
        if seen[key] <= (MOST_OF_ONE_SETUP_KIND if kind in SETUP_KINDS else 1) and not any(
            _explains(other, shift) for other, _ in significant
        ):
            causes.append(_cause(shift, p_value, matched, scores, ids))
    return causes


def _order(shift: _Shift) -> int:
    """Among equals: a failing tool can end a turn, and a turn that ends early skips its tools."""
    kind = shift.feature.kind
    return _UPSTREAM[kind] if shift.z > 0 and kind in _UPSTREAM else get_args(CauseKind).index(kind)


def _shift(feature: Feature, whole: Design) -> _Shift | None:
    """The Cochran-Mantel-Haenszel test, or None if the feature varies too little to test."""
    counts, having = whole.totals(feature.among), whole.totals(feature.has & feature.among)
    sizes, total = counts.sum(axis=1), having.sum(axis=1)
    varies = counts.all(axis=1) & (total > 0) & (total < sizes)
    rarer = min(total[varies].sum(), (sizes - total)[varies].sum())
    # Many trials of a few scenarios are as good as a few trials of five.
    if not (varies.sum() >= FEWEST_SCENARIOS or rarer >= FEWEST_SESSIONS * (2 if whole.paired else 1)):
        return None
    rates = total / np.maximum(sizes, 1)
    variance = (counts.prod(axis=1) * rates * (1 - rates) / np.maximum(sizes - 1, 1)).sum()
    if whole.clusters is not None:
        dealt = whole.is_candidate - (counts[:, 1] / np.maximum(sizes, 1))[whole.groups]
        variance *= cluster_effect((feature.has - rates[whole.groups]) * dealt * feature.among, whole)[0]
    z = float((having[:, 1] - counts[:, 1] * rates).sum() / np.sqrt(variance))
    if feature.rivals is not None and z <= 0:
        return None
    # The test's own weights, so that the rates move the way that z says, whatever the mix of scenarios or strata.
    before, after = mantel_haenszel_weights(counts) @ (having / np.maximum(counts, 1))
    return _Shift(feature, round(float(before), 12), round(float(after), 12), z)


def _explains(tool: _Shift, agent_wide: _Shift) -> bool:
    """One tool accounts for much of what moved in the agent as a whole."""
    if tool.feature.kind != _EXPLAINED_BY.get(agent_wide.feature.kind):
        return False
    # An agent that stops calling tools at all uses each of them less, so one tool must account for most of that.
    moved, share = (-tool.change, 0.75) if tool.feature.kind == "tool_used" else (tool.change, 0.5)
    return moved * agent_wide.change >= share * agent_wide.change**2


def _cause(shift: _Shift, p_value: float, matched: Matched, scores: Sequence[Tested], ids: Texts) -> Cause:
    feature, design = shift.feature, matched.design
    shows_change = feature.has == (shift.z > 0)
    as_before = ~shows_change
    if replaces := _replaced(feature, design):
        as_before &= np.isin(np.arange(len(ids)), (feature.rivals or {})[replaces])
    telling = feature.among & np.where(design.is_candidate, shows_change, as_before)
    telling &= ids != ""
    examples = _examples(telling, design, ids)
    # A session that never calls a tool shows nothing of how it used to work.
    if feature.callers is not None and all(of_callers := _examples(telling & feature.callers, design, ids)):
        examples = of_callers
    links = [(score, effect) for score in scores if (effect := _link(feature, score, design)) is not None]
    links.sort(key=lambda link: (not link[0].change.gates, -round(abs(link[1]) / link[0].scale, 9)))
    wording = _WORDING[feature.kind].format(subject=feature.subject, detail=feature.detail, after=_share(shift.after))
    return Cause(
        kind=feature.kind,
        subject=feature.subject,
        service=matched.sessions.label,
        description=f"{wording}, {'up' if shift.z > 0 else 'down'} from {_share(shift.before)}.",
        baseline_rate=shift.before,
        candidate_rate=shift.after,
        z=shift.z,
        p_value=p_value,
        detail=feature.detail,
        replaces=replaces,
        goes_with=tuple(Link(evaluator=score.scorer.evaluator, effect=effect) for score, effect in links),
        baseline_examples=examples[0],
        candidate_examples=examples[1],
    )


def _share(rate: float) -> str:
    return format_percent(rate, decimals=0 if 0.05 <= rate <= 0.95 else 1)


def _replaced(feature: Feature, design: Design) -> str | None:
    """The rival that lost the most share, preferring one that the candidate's changed sessions no longer have."""
    sizes = np.bincount(design.is_candidate[feature.among], minlength=2)
    losses = {
        rival: float(np.subtract(*np.bincount(design.is_candidate[rows], minlength=2) / sizes))
        for rival, rows in (feature.rivals or {}).items()
    }
    rival = max(losses, key=losses.__getitem__, default=None)
    return rival if rival and losses[rival] > 0 else None


def _examples(telling: Flags, design: Design, ids: Texts) -> list[tuple[str, ...]]:
    """From the scenarios or strata where most sessions tell the story on both sides."""
    strength = (design.totals(telling) / np.maximum(design.counts, 1)).min(axis=1)
    groups = [group for group in np.argsort(-strength, kind="stable")[:EXAMPLES] if strength[group] > 0]
    each = 1 if design.paired else EXAMPLES
    return [
        tuple(one for group in groups for one in ids[telling & side & (design.groups == group)][:each])[:EXAMPLES]
        for side in design.sides
    ]


def _link(feature: Feature, score: Tested, whole: Design) -> float | None:
    """The part of a score's fall that goes with the feature, from sessions that differ in it within one run."""
    if score.drop <= 0 or (score.scorer.kind == "metric" and not score.change.gates):
        return None
    scored = ~np.isnan(score.values)
    chosen = feature.among & scored
    design = whole.where(chosen)
    df = chosen.sum() - design.counts.any(axis=1).sum() - 2
    if df < 1:
        return None
    has, values = _unexplained(feature.has[chosen].astype(float), design), _unexplained(score.values[chosen], design)
    if (spread := has @ has) < 1e-6:
        return None
    slope = has @ values / spread
    error = np.sqrt(((values - slope * has) ** 2).sum() / df / spread)
    # Among the sessions with this score, and weighted as the score is: they may be few, and unlike the rest.
    if abs(slope) <= 2 * error or not (moved := estimate(feature.has[chosen].astype(float), design, scale=1)):
        return None
    effect = float(slope * moved.delta * chosen.sum() / scored.sum())
    return effect if score.worse * effect > 1e-9 * score.scale else None


def _unexplained(values: Floats, design: Design) -> Floats:
    """Less what the scenario and the run explain."""
    values, run = design.centred(values), design.centred(design.is_candidate.astype(float))
    return np.asarray(values - run * (run @ values) / max(float(run @ run), 1e-30))
