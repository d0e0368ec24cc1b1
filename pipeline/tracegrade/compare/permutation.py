"""The paired test: deal each scenario's sessions to the two sides at random, and see how unusual the real deal is."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from tracegrade.compare.estimates import Design
from tracegrade.compare.snapshot import Flags, Floats, Places

FEWEST_SHUFFLES = 1999
COLLAPSE = 0.5
"""A scenario's drop counts towards the second statistic by as much as it exceeds this share of the scale."""
_SEED = 0
_TIE = 1e-7
_BLOCK = 2**20  # numbers held at once
_RUN = 256  # sessions of one scenario dealt at once


def shuffled_p_values(scores: Floats, can_collapse: Flags, design: Design, families: int = 1) -> Floats:
    """One-sided Westfall-Young p-values for a drop in each column of `scores`, where 1 is the length of a scale.

    Each column has two statistics over the scenarios' drops d: the sum of d, and the sum of max(d - COLLAPSE, 0).
    `families` is the number of such calls that share the false alarms: more of them need a finer p-value.
    """
    shuffles = max(FEWEST_SHUFFLES, 200 * scores.shape[1] * families - 1)
    weights = _drop_weights(scores, design)
    real = _statistics(np.stack([design.totals(column)[:, 1] for column in weights.T], axis=1)[:, :, None])
    varying = design.totals(np.abs(weights).max(axis=1) > _TIE).sum(axis=1) > 0
    if design.where(varying[design.groups]).smallest_p * shuffles >= 1:
        # One broken scenario of three trials has a p of exactly 0.05, which draws would put on either side by luck.
        dealt = _every_deal(weights, design, varying)
    else:
        rng = np.random.default_rng(_SEED)
        drawn = np.zeros((*real.shape[:2], shuffles))
        for rows in _blocks(design, varying, shuffles, scores.shape[1]):
            drawn += _statistics(_shuffled_drops(weights[rows], design.is_candidate[rows].sum(axis=1), shuffles, rng))
        dealt = np.concatenate([real, drawn], axis=2)

    statistics = np.concatenate([real, dealt], axis=2)
    statistics[1, ~can_collapse] = 0
    at_least = np.array([_count_at_least(row, row[1:]) for row in statistics.reshape(-1, statistics.shape[2])])
    smallest = at_least[:, 1:].min(axis=0)
    own = at_least[:, 0].reshape(2, -1).min(axis=0)
    return np.asarray((smallest <= own[:, None]).mean(axis=1))


def _statistics(drops: Floats) -> Floats:
    """From scenario by column by deal, to statistic by column by deal."""
    return np.stack([drops.sum(axis=0), np.maximum(drops, COLLAPSE).sum(axis=0) - COLLAPSE * len(drops)])


def _every_deal(weights: Floats, design: Design, varying: Flags) -> Floats:
    found = np.zeros((2, weights.shape[1], 1))
    for group in np.flatnonzero(varying):
        own, (baselines, candidates) = weights[design.groups == group], design.counts[group].astype(int)
        # A scenario's weights sum to nothing, so dealing the smaller side is enough.
        deals = np.array(list(combinations(range(len(own)), min(baselines, candidates))))
        drops = own[deals].sum(axis=1).T * (1 if candidates <= baselines else -1)
        found = (found[..., None] + _statistics(drops[None])[:, :, None]).reshape(*found.shape[:2], -1)
    return found


def _drop_weights(scores: Floats, design: Design) -> Floats:
    """Numbers whose sum over a scenario's candidate sessions is its drop. A gap takes the scenario's pooled mean."""
    centred = np.stack([design.centred(column) for column in scores.T], axis=1)
    return np.asarray(-centred * (1 / np.maximum(design.counts, 1)).sum(axis=1)[design.groups, None])


def _blocks(design: Design, varying: Flags, shuffles: int, columns: int) -> Iterator[Places]:
    """The scenarios whose sessions differ, some of one size at a time: a row of sessions for each."""
    order = np.argsort(design.groups, kind="stable")
    sizes = design.counts.sum(axis=1).astype(np.intp)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[varying]):
        rows = order[starts[varying & (sizes == size), None] + np.arange(size)]
        step = max(1, _BLOCK // (shuffles * max(columns, min(size, _RUN))))
        yield from np.split(rows, range(step, len(rows), step))


def _shuffled_drops(weights: Floats, candidates: Places, shuffles: int, rng: np.random.Generator) -> Floats:
    """Scenario by column by shuffle. Selection sampling deals a session in three operations, and sorts nothing."""
    scenarios, size, _ = weights.shape
    wanted = np.repeat(candidates[:, None], shuffles, axis=1).astype(float)
    drops = None
    for start in range(0, size, _RUN):
        dealt = rng.random((min(_RUN, size - start), scenarios, shuffles))
        for left, draws in zip(range(size - start, 0, -1), dealt, strict=False):
            draws *= left
            np.less(draws, wanted, out=draws)
            wanted -= draws
        part = weights[:, start : start + _RUN].transpose(0, 2, 1) @ dealt.transpose(1, 0, 2)
        drops = part if drops is None else drops + part
    return np.asarray(drops)


def _count_at_least(values: Floats, among: Floats) -> Places:
    return np.asarray(len(among) - np.searchsorted(np.sort(among), values - _TIE))
