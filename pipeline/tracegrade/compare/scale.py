"""The yardsticks that the gate and the drift check share."""

ALPHA = 0.05
"""The chance of a false alarm, over all the tests of one family."""


def worse_sign(lower_is_better: bool) -> int:
    """The sign of a change for the worse."""
    return 1 if lower_is_better else -1


def scale_of(low: float | None, high: float | None, baseline_mean: float) -> float:
    """What tolerances are a share of: the length of a score's scale or, if it has no ends, the baseline's mean."""
    if low is not None and high is not None and high > low:
        return high - low
    return abs(baseline_mean) or 1.0
