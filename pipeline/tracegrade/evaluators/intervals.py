"""95% intervals for a mean of clustered scores. Importing SciPy would cost more than all of scoring."""

from functools import cache
from math import atan, ceil, cos, pi, sin, sqrt

Z = 1.959963984540054
_EXACT_DEGREES = 200


def interval(
    mean: float, variance: float, clusters: float, low: float | None, high: float | None
) -> tuple[float, float] | None:
    """`variance` is that of one cluster's mean, uncorrected, and `clusters` is their effective number.

    None when the data cannot bound the mean: an open scale with one cluster or no spread.
    """
    variance = max(variance, 0.0)
    if low is not None and high is not None and high > low:
        span = high - low
        start, end = _bounded((mean - low) / span, variance / span**2, clusters)
        return min(mean, low + span * start), max(mean, low + span * end)
    degrees = ceil(clusters - 1e-9) - 1
    if degrees < 1 or variance <= 1e-14 * mean**2:
        return None
    margin = t_quantile(degrees) * sqrt(variance / (clusters - 1))
    return (
        mean - margin if low is None else max(low, mean - margin),
        mean + margin if high is None else min(high, mean + margin),
    )


def _bounded(rate: float, variance: float, clusters: float) -> tuple[float, float]:
    """Wilson's interval on the effective number of trials, widened to allow for a kind of cluster not yet seen.

    Few clusters understate their own spread: unwidened, 69 passes in 70 would have a higher lower end than 70.
    """
    start, end = _wilson(rate, variance, clusters)
    spread = rate * (1 - rate)
    if min(variance, spread) < 1e-12:
        return start, end
    usual_start, usual_end = _wilson(rate, spread, clusters * spread / variance)
    return min(start, usual_start), max(end, usual_end)


def _wilson(rate: float, variance: float, count: float) -> tuple[float, float]:
    """Wilson's interval with the observed variance in place of p(1 - p), which it equals for independent passes."""
    centre = (count * rate + Z**2 / 2) / (count + Z**2)
    margin = Z * sqrt(count * variance + Z**2 / 4) / (count + Z**2)
    return max(0.0, centre - margin), min(1.0, centre + margin)


@cache
def t_quantile(degrees: int) -> float:
    """The 97.5th percentile of Student's t."""
    if degrees > _EXACT_DEGREES:  # Abramowitz and Stegun 26.7.5.
        terms = ((Z**3 + Z) / 4, (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96, (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384)
        return Z + sum(term / degrees**power for power, term in enumerate(terms, 1))
    below, above = Z, 13.0
    while above - below > 1e-9:
        middle = (below + above) / 2
        below, above = (middle, above) if _central_mass(middle, degrees) < 0.95 else (below, middle)
    return above


def _central_mass(t: float, degrees: int) -> float:
    """P(|T| < t), by the finite series of Abramowitz and Stegun 26.7.3 and 26.7.4."""
    angle, odd = atan(t / sqrt(degrees)), degrees % 2
    total, term = 0.0, cos(angle) ** odd
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / pi * (angle + sin(angle) * total) if odd else sin(angle) * total
