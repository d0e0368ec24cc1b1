"""Agreement between a judge and labels, and the judge's mean corrected by them. Intervals are 95%."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from tracegrade.evaluators.intervals import interval, t_quantile

DRAWS = 4000
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Figure:
    value: float
    low: float
    high: float


def rate(hits: Sequence[bool], sessions: Sequence[str]) -> Figure | None:
    """Wilson's interval. Labels of one session count as one, since a judge tends to err on them together."""
    if not hits:
        return None
    share = sum(hits) / len(hits)
    bounds = interval(share, share * (1 - share), len(set(sessions)), 0, 1)
    return Figure(share, *bounds) if bounds else None


def kappa(counts: Floats, distances: Floats, sessions: int) -> Figure | None:
    """Cohen's kappa, weighted by `distances`. None if both sides always gave one and the same label.

    The interval is a Bayesian bootstrap with two imagined labels spread over the table, so that full agreement on a
    few labels does not look certain.
    """
    if not (np.outer(counts.sum(1), counts.sum(0)) * distances).any():
        return None

    def of(tables: Floats) -> Floats:
        by_chance = np.einsum("ni,nj,ij->n", tables.sum(2), tables.sum(1), distances)
        return np.asarray(1 - np.einsum("nij,ij->n", tables, distances) / np.maximum(by_chance, 1e-300))

    shares = counts / counts.sum()
    drawn = np.random.default_rng(0).dirichlet(shares.ravel() * sessions + 2 / counts.size, DRAWS)
    low, high = np.quantile(of(drawn.reshape(DRAWS, *counts.shape)), [0.025, 0.975])
    value = float(of(shares[None])[0])
    return Figure(value, min(float(low), value), max(float(high), value))


def corrected_mean(
    labelled: Floats, judged: Floats, others: Floats, low: float | None, high: float | None
) -> Figure | None:
    """PPI++ (Angelopoulos, Duchi and Zrnic). Each array has a value per session.

    `labelled` and `judged` are the labels' and the judge's for a random sample, and `others` the judge's for the rest.
    """
    count = len(labelled)
    if count < 2:
        return None
    everything = np.concatenate([judged, others])
    weight, spread = 0.0, float(everything.var(ddof=1))
    if len(others) and spread > 0:
        weight = float(np.clip(np.cov(labelled, judged)[0, 1] / ((1 + count / len(others)) * spread), 0, 1))
    residuals = labelled - weight * judged
    value = float(residuals.mean() + (weight * others.mean() if weight else 0))
    span = high - low if low is not None and high is not None else float(np.ptp(np.concatenate([labelled, everything])))
    # Two imagined disagreements, one each way: a small sample without any does not show that there are none.
    variance = (residuals.var(ddof=1) + 2 * span**2 / (count + 2)) / count
    if weight:
        variance += weight**2 * spread / len(others)
    if variance == 0:
        return None
    margin = t_quantile(count - 1) * sqrt(variance)
    ends = np.clip(
        [value, value - margin, value + margin], -np.inf if low is None else low, np.inf if high is None else high
    )
    return Figure(*map(float, ends))
