"""The data of each chart, as assets/charts.js draws it."""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from tracegrade.compare.history import ScoreHistory, ScorePoint
from tracegrade.compare.scale import scale_of, worse_sign
from tracegrade.formatting import format_cost, format_duration, format_number, format_value
from tracegrade.report.markup import name
from tracegrade.report.text import shorten

if TYPE_CHECKING:
    from tracegrade.compare.result import EvaluatorChange

Chart = dict[str, Any]
MEASURES: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "latency_ms": ("Latency", format_duration),
    "tokens": ("Tokens", format_number),
    "cost_usd": ("Agent cost", format_cost),
}
_AXIS_UNITS = {"Check.Latency": "{} ms", "Check.Cost": "${}"}


def score(row: dict[str, Any]) -> Chart | None:
    """A mean and its interval, on the evaluator's whole scale."""
    if None in (row["mean"], row["low"], row["high"]):
        return None
    scale = {"min": row["low"], "max": row["high"]}
    return {"kind": "interval", "point": row["mean"], "low": row["ci_low"], "high": row["ci_high"], **scale}


def score_axis(rows: Iterable[dict[str, Any]]) -> list[str]:
    """What to write at the two ends of a column of `score` charts."""
    scales = {(row["low"], row["high"]) for row in rows if score(row)}
    return ["Low", "High"] if len(scales) > 1 else [format_number(end) for scale in scales for end in scale]


def reach(changes: Iterable[EvaluatorChange]) -> float:
    """How far either way an axis must go to hold these changes, as a share of their scales."""
    shares = [
        abs(amount or 0) / _scale(change)
        for change in changes
        for amount in (change.delta, change.ci_low, change.ci_high, change.tolerance)
    ]
    return max(0.1, math.ceil(round(max(shares, default=0) * 10, 6)) / 10)


def change(change: EvaluatorChange, reach: float) -> Chart | None:
    """A change and its interval, with worse to the left."""
    if change.delta is None:
        return None
    return {
        "kind": "interval",
        "point": change.delta,
        "low": change.ci_low,
        "high": change.ci_high,
        "min": -reach * _scale(change),
        "max": reach * _scale(change),
        "reverse": change.lower_is_better,
        "origin": 0,
        "limit": change.tolerance * worse_sign(change.lower_is_better) if change.gates and change.tolerance else None,
        "tone": change.verdict if change.gates else "neutral",
    }


def _scale(change: EvaluatorChange) -> float:
    return scale_of(change.low, change.high, change.baseline or 0)


def histogram(usage: dict[str, Any]) -> Chart:
    bins, (_, show) = usage["bins"], MEASURES[usage["measure"]]
    places = range(max(bins) + 1)
    edges = [show(place * usage["width"]) for place in range(len(places) + 1)]
    is_open = usage["last_bin"] in bins
    return {
        "kind": "histogram",
        "edges": [*edges[:-1], "" if is_open else edges[-1]],
        "ranges": [
            f"{edges[p]} or more" if p == usage["last_bin"] else f"{edges[p]} to {edges[p + 1]}" for p in places
        ],
        "counts": [bins.get(place, 0) for place in places],
    }


def series(history: ScoreHistory, points: list[ScorePoint]) -> Chart:
    return {
        "kind": "series",
        "runs": [shorten(name(point.run), 20) for point in points],
        "means": [point.mean for point in points],
        "lows": [point.ci_low for point in points],
        "highs": [point.ci_high for point in points],
        "span": _least_span(history, points[-1].mean),
        "shown": [format_value(history.evaluator, point.mean) for point in points],
        "unit": _AXIS_UNITS.get(history.evaluator, "{}"),
        "regressed": [point.verdict == "regressed" for point in points],
    }


def _least_span(history: ScoreHistory, mean: float) -> tuple[float, float]:
    """A tenth of the scale, within its ends, so that a move too small to matter also looks small."""
    span = scale_of(history.low, history.high, mean) / 10
    start = mean - span / 2 if history.high is None else min(mean - span / 2, history.high - span)
    start = max(start, history.low if history.low is not None else 0 if mean >= 0 else start)
    return start, start + span
