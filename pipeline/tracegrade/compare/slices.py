"""Parts of the traffic: how each part's scores changed, and how the mix of parts did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from tracegrade.compare.estimates import benjamini_hochberg, estimate, mean_of
from tracegrade.compare.gate import Tested, interval_of
from tracegrade.compare.matching import Matched
from tracegrade.compare.result import MixShare, SliceChange
from tracegrade.compare.scale import ALPHA
from tracegrade.compare.snapshot import Flags, Texts, numbered
from tracegrade.settings.gate import GateSettings

SMALLEST_SLICE = 10
MOST_VALUES = 50
OTHERS = "(others)"
SMALLEST_MOVE = 0.05
_TURN_BANDS = {"0": 0, "1": 1, "2": 2, "3 to 5": 3, "6 or more": 6}


def slice_changes(matched: Matched, scores: Sequence[Tested], gate: GateSettings) -> Iterator[SliceChange]:
    """With raw p-values, for `adjusted`."""
    for by in dict.fromkeys(gate.by):
        for value, chosen in _parts(matched.sessions.property(by)):
            design = matched.design.where(chosen)
            for score in scores:
                values = score.values[chosen]
                before, after = design.known_by_side(values)
                change = SliceChange(
                    by=by,
                    value=value,
                    service=matched.sessions.label,
                    evaluator=score.scorer.evaluator,
                    baseline_sessions=len(before),
                    candidate_sessions=len(after),
                    baseline=mean_of(before),
                    candidate=mean_of(after),
                )
                if found := estimate(values, design, score.scale):
                    low, high = interval_of(score, found)
                    change = replace(
                        change,
                        baseline=found.baseline,
                        candidate=found.candidate,
                        delta=found.delta,
                        ci_low=low,
                        ci_high=high,
                        p_value=found.p_value(score.worse) if min(found.sizes) >= SMALLEST_SLICE else None,
                    )
                if len(before) or len(after):
                    yield change


def adjusted(slices: Sequence[SliceChange]) -> list[SliceChange]:
    """Corrected for how many were tested, with those that got worse first."""
    tested = [each for each in slices if each.p_value is not None]
    p_values = iter(benjamini_hochberg(np.array([each.p_value for each in tested], dtype=float)).tolist())
    found = [
        each if each.p_value is None else replace(each, p_value=(p_value := next(p_values)), worse=p_value <= ALPHA)
        for each in slices
    ]
    return sorted(found, key=lambda each: not each.worse)


def traffic_mix(matched: Matched, gate: GateSettings) -> list[MixShare]:
    """By the attributes named and, as all traffic has one, by the length of the conversation."""
    if matched.design.paired:
        return []
    sessions, is_candidate = matched.whole, matched.whole.is_candidate()
    bands = np.digitize(np.nan_to_num(sessions.column(lambda run: run.turns)), list(_TURN_BANDS.values())) - 1
    dimensions = {by: sessions.property(by) for by in (*gate.strata, *gate.by)}
    dimensions.setdefault("turns", np.array(list(_TURN_BANDS), dtype=object)[bands])
    parts = [(by, value, chosen) for by, values in dimensions.items() for value, chosen in _parts(values)]
    shares = np.array([[chosen[~is_candidate].mean(), chosen[is_candidate].mean()] for _, _, chosen in parts])
    pooled = np.array([chosen.mean() for _, _, chosen in parts])
    errors = np.sqrt(pooled * (1 - pooled) * (1 / np.bincount(is_candidate)).sum())
    moves = np.abs(shares[:, 1] - shares[:, 0])
    moved = (moves >= SMALLEST_MOVE) & (benjamini_hochberg(2 * special.ndtr(-moves / (errors + 1e-12))) <= ALPHA)
    return [
        MixShare(by=by, value=value, service=sessions.label, baseline_share=before, candidate_share=after, moved=flag)
        for (by, value, _), (before, after), flag in zip(parts, shares.tolist(), moved.tolist(), strict=True)
    ]


def _parts(values: Texts) -> Iterator[tuple[str, Flags]]:
    """The commonest values, and the rest together."""
    codes, names = numbered(values)
    commonest = np.argsort(-np.bincount(codes), kind="stable")[:MOST_VALUES]
    for code in commonest:
        yield names[code], codes == code
    if len(names) > MOST_VALUES:
        yield OTHERS, ~np.isin(codes, commonest)
