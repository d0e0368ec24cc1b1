"""The difference between two sides' means, and how far it can be trusted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from tracegrade.compare.snapshot import Flags, Floats, Places

SMALL_COUNT = 100
"""Below this many passes, failures or sessions, pass rates get Fisher's test and Newcombe's interval."""


@dataclass(frozen=True, eq=False)
class Design:
    """The sessions of both sides. A group is a scenario if paired, else a stratum. A cluster's sessions are alike."""

    is_candidate: Flags
    groups: Places
    paired: bool
    clusters: Places | None = None

    @property
    def sides(self) -> tuple[Flags, Flags]:
        return ~self.is_candidate, self.is_candidate

    def known_by_side(self, values: Floats) -> tuple[Floats, Floats]:
        before, after = (values[side & ~np.isnan(values)] for side in self.sides)
        return before, after

    def where(self, chosen: Flags | Places) -> Self:
        clusters = None if self.clusters is None else self.clusters[chosen]
        return type(self)(self.is_candidate[chosen], self.groups[chosen], self.paired, clusters)

    @cached_property
    def cells(self) -> Places:
        return 2 * self.groups + self.is_candidate

    @cached_property
    def counts(self) -> Floats:
        return self.totals(np.ones(len(self.groups)))

    def totals(self, values: Floats | Flags) -> Floats:
        """A row for each group: the baseline's sum and the candidate's."""
        size = 2 * (self.groups.max(initial=-1) + 1)
        return np.bincount(self.cells, values, minlength=size).reshape(-1, 2).astype(float)

    def centred(self, values: Floats) -> Floats:
        """Each value less the mean of its group, over both sides. A gap takes that mean, and so becomes 0."""
        known = ~np.isnan(values)
        means = self.totals(np.where(known, values, 0)).sum(axis=1) / np.maximum(self.totals(known).sum(axis=1), 1)
        centred: Floats = np.where(known, values - means[self.groups], 0)
        return centred

    @property
    def smallest_p(self) -> float:
        """The chance of the most extreme way to deal the sessions to the sides."""
        return float(np.exp(-_log_choose(self.counts.sum(axis=1), self.counts[:, 0]).sum()))


@dataclass(frozen=True)
class Estimate:
    """`error` is a standard error. It is never under `floor`, that of one session in all going from best to worst."""

    baseline: float
    candidate: float
    sizes: tuple[int, int]
    groups: int
    spread: float
    noise: float  # the part of `spread` that comes from trials of one scenario differing, where that can be told
    floor: float
    df: float
    smallest_p: float
    binary: bool
    exact: bool = False

    @property
    def delta(self) -> float:
        return round(self.candidate - self.baseline, 12) + 0.0

    @property
    def error(self) -> float:
        return max(self.spread, self.floor)

    def quantile(self, tail: float) -> float:
        """How many standard errors leave this chance in one tail."""
        return float(special.stdtrit(self.df, 1 - tail))

    def interval(self, tail: float = 0.025) -> tuple[float, float] | None:
        if self.df < 1:
            return None
        if not self.exact:
            return self.delta - self.quantile(tail) * self.error, self.delta + self.quantile(tail) * self.error
        base_below, base_above = _wilson_reach(self.baseline, self.sizes[0], tail)
        below, above = _wilson_reach(self.candidate, self.sizes[1], tail)
        return self.delta - float(np.hypot(below, base_above)), self.delta + float(np.hypot(above, base_below))

    def largest_move(self, direction: int, tail: float) -> float:
        """The one-sided bound on a rise if `direction` is 1, and on a fall if it is -1."""
        return max(direction * end for end in self.interval(tail) or (-np.inf, np.inf))

    def p_value(self, direction: int) -> float:
        """One-sided: for a rise if `direction` is 1, and for a fall if it is -1."""
        if not self.exact:
            tail = float(special.stdtr(self.df, -direction * self.delta / self.error)) if self.df >= 1 else 1.0
            return max(tail, self.smallest_p)
        ones = round(self.baseline * self.sizes[0] + self.candidate * self.sizes[1])
        possible = np.arange(max(0, ones - self.sizes[0]), min(ones, self.sizes[1]) + 1)
        extreme = possible[direction * (possible - round(self.candidate * self.sizes[1])) >= 0]
        ways = _log_choose(self.sizes[1], extreme) + _log_choose(self.sizes[0], ones - extreme)
        return min(1.0, float(np.exp(ways - _log_choose(sum(self.sizes), ones)).sum()))


def estimate(values: Floats, design: Design, scale: float) -> Estimate | None:
    """Over the groups with a value on both sides; None if there are none."""
    known = ~np.isnan(values)
    on_both_sides = design.totals(known).min(axis=1) > 0
    chosen = known & on_both_sides[design.groups]
    if not chosen.any():
        return None
    values, design = values[chosen], design.where(chosen)
    cell_means = design.totals(values) / np.maximum(design.counts, 1)
    present = design.counts[:, 0] > 0
    counts, means = design.counts[present], cell_means[present]
    sizes = (int(counts[:, 0].sum()), int(counts[:, 1].sum()))
    binary = scale == 1 and bool(np.isin(values, (0, 1)).all())

    residuals = values - cell_means.ravel()[design.cells]
    noise = None
    if design.paired and len(counts) > 1:
        if (repeats := len(values) - counts.size) >= len(counts):
            noise = np.sqrt((residuals**2).sum() / repeats * (1 / counts).sum()) / len(counts)
        centres = means.mean(axis=0)
        spread, df = float(np.std(means[:, 1] - means[:, 0], ddof=1) / np.sqrt(len(counts))), len(counts) - 1.0
    else:
        weights = mantel_haenszel_weights(design.counts)
        centres = weights @ cell_means
        spread, df = _welch(values, residuals, design, weights)
    is_small = min(values.sum(), len(values) - values.sum(), *sizes) < SMALL_COUNT
    return Estimate(
        baseline=round(float(centres[0]), 12),
        candidate=round(float(centres[1]), 12),
        sizes=sizes,
        groups=len(counts),
        spread=float(spread),
        noise=float(spread if noise is None else noise),
        floor=scale / (min(sizes) + 2),
        df=df,
        smallest_p=design.smallest_p,
        binary=binary,
        exact=binary and is_small and len(counts) == 1 and design.clusters is None,
    )


def mean_of(values: Floats) -> float | None:
    return round(float(values.mean()), 12) if len(values) else None


def mantel_haenszel_weights(counts: Floats) -> Floats:
    """One mix of groups for both sides, in which a group that is rare on either counts little."""
    weights = counts.prod(axis=1) / np.maximum(counts.sum(axis=1), 1)
    return np.asarray(weights / weights.sum())


def _welch(values: Floats, residuals: Floats, design: Design, weights: Floats) -> tuple[float, float]:
    """The standard error of a stratified difference, and its degrees of freedom."""
    counts, squares = design.counts, design.totals(residuals**2)
    if counts.sum(axis=0).min() < 2:
        return 0.0, 0.0
    shares = weights[:, None] ** 2 / np.maximum(counts, 1)
    overall = np.array([values[side].var(ddof=1) for side in design.sides])
    variances = np.where(counts > 1, squares / np.maximum(counts - 1, 1), overall)
    own = (shares * variances).sum(axis=0)
    # A small side that saw no rare failure shows no variance, and Welch's error alone would then raise false alarms.
    pooled = (shares * ((variances * counts).sum(axis=1) / np.maximum(counts.sum(axis=1), 1))[:, None]).sum(axis=0)
    influence = residuals * (weights[:, None] / np.maximum(counts, 1)).ravel()[design.cells]
    inflation, units = np.array([cluster_effect(influence[side], design.where(side)) for side in design.sides]).T
    parts = max(own * inflation, pooled * inflation, key=sum)
    df = parts.sum() ** 2 / (parts**2 / (units - 1)).sum() if parts.sum() > 1e-30 else units.sum() - 2
    return float(np.sqrt(parts.sum())), max(1.0, float(df))


def cluster_effect(residuals: Floats, design: Design) -> tuple[float, int]:
    """The factor by which recurring users or scenarios raise a sum's variance, and the count of independent units."""
    if design.clusters is None or (units := len(np.unique(design.clusters))) < 2:
        return 1.0, len(residuals)
    clustered = (np.bincount(design.clusters, residuals) ** 2).sum() * units / (units - 1)
    return max(1.0, clustered / max((residuals**2).sum(), 1e-30)), units


def holm(p_values: Floats) -> Floats:
    """Adjusted so that the chance of any false alarm is the level."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def benjamini_hochberg(p_values: Floats) -> Floats:
    """Adjusted so that the expected share of false findings is the level. (Importing scipy.stats takes seconds.)"""
    order = np.argsort(-p_values, kind="stable")
    stepped = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def _wilson_reach(rate: float, size: int, tail: float) -> tuple[float, float]:
    """How far Wilson's interval reaches below and above a rate."""
    z = -special.ndtri(tail)
    centre = (rate * size + z * z / 2) / (size + z * z)
    half = z * np.sqrt(rate * (1 - rate) * size + z * z / 4) / (size + z * z)
    return rate - (centre - half), centre + half - rate


def _log_choose(n: Floats | int, k: Floats | Places | int) -> Floats:
    return np.asarray(special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1))
