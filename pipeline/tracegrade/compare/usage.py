"""Latency, tokens and cost. They are skewed, so changes are ratios."""

import math
from typing import get_args

import numpy as np
from scipy import special

from tracegrade.compare.estimates import Design, Estimate, estimate
from tracegrade.compare.matching import Matched
from tracegrade.compare.result import Measure, Ratio, Usage, UsageChange
from tracegrade.compare.snapshot import Floats


def usage_changes(matched: Matched) -> list[UsageChange]:
    changes = []
    for measure in get_args(Measure):
        values, design = matched.sessions.usage(measure), matched.design
        before, after = design.known_by_side(values)
        if len(before) or len(after):
            changes.append(
                UsageChange(
                    measure=measure,
                    service=matched.sessions.label,
                    baseline=usage_of(before),
                    candidate=usage_of(after),
                    typical_ratio=_typical_ratio(values, design),
                    mean_ratio=_mean_ratio(values, design),
                )
            )
    return changes


def usage_of(values: Floats) -> Usage | None:
    known = np.sort(values[~np.isnan(values)])
    if not (count := len(known)):
        return None
    # Resampling sessions moves a percentile between order statistics by a binomial law, so no draws are needed.
    below = special.bdtr(np.arange(count), count, 0.95)
    low, high = np.searchsorted(below, 0.025, side="right") - 1, np.searchsorted(below, 0.975)
    return Usage(
        sessions=count,
        mean=float(known.mean()),
        median=float(np.median(known)),
        p95=float(np.quantile(known, 0.95)),
        p95_low=float(known[low]) if low >= 0 else None,
        p95_high=float(known[high]) if high < count else None,
        total=float(known.sum()),
    )


def _typical_ratio(values: Floats, design: Design) -> Ratio | None:
    found = estimate(np.log(np.where(values > 0, values, np.nan)), design, scale=1)
    return _ratio(found.delta, found) if found else None


def _mean_ratio(values: Floats, design: Design) -> Ratio | None:
    """The error of a ratio's logarithm is that of the difference when each side is divided by its own mean."""
    means = estimate(values, design, scale=1)
    if means is None or min(means.baseline, means.candidate) <= 0:
        return None
    relative = estimate(values / np.where(design.is_candidate, means.candidate, means.baseline), design, scale=1)
    return _ratio(math.log(means.candidate / means.baseline), relative) if relative else None


def _ratio(log_ratio: float, noise: Estimate) -> Ratio:
    reach = noise.quantile(0.025) * noise.error if noise.df >= 1 else math.inf
    if reach > 20:
        return Ratio(value=math.exp(log_ratio), ci_low=None, ci_high=None)
    return Ratio(value=math.exp(log_ratio), ci_low=math.exp(log_ratio - reach), ci_high=math.exp(log_ratio + reach))
