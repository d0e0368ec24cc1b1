"""Each score over a series of runs, and the slow drift that night-to-night comparisons miss.

Every baseline report calls this, so it uses the standard library alone.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tracegrade.compare.scale import ALPHA, scale_of, worse_sign
from tracegrade.formatting import format_value
from tracegrade.store import Run, Store, read_sql

RUNS_SHOWN = 60
DRIFT_WINDOWS = (7, 30)
"""The latest runs to fit a line to: a long window alone would hide a recent slide behind a long calm."""
FEWEST_DRIFT_RUNS = 5
SMALLEST_DRIFT = 0.02


@dataclass(frozen=True, kw_only=True)
class ScorePoint:
    run: str
    created_at: str  # ISO 8601, UTC
    mean: float
    ci_low: float | None
    ci_high: float | None
    sessions: int
    verdict: str | None  # of the run's own `--against`


@dataclass(frozen=True, kw_only=True)
class Drift:
    """A steady move for the worse. `change` is that of the fitted line, from the run `since` to the last."""

    since: str
    runs: int
    change: float
    p_value: float
    description: str


@dataclass(frozen=True, kw_only=True)
class ScoreHistory:
    """One score over the runs of a series that measured it the same way, oldest first."""

    evaluator: str
    service: str | None
    gates: bool
    lower_is_better: bool
    low: float | None
    high: float | None
    points: tuple[ScorePoint, ...]
    drift: Drift | None = None


def score_history(store: Store, run: Run) -> list[ScoreHistory]:
    """The run's scores over its series, up to the run itself. Empty for the first run of a series."""
    earlier = [
        other
        for other in store.runs()
        if other.manifest.series == run.manifest.series and other.manifest.complete and other.folder < run.folder
    ]
    runs = [*[other for other in earlier if other.name != run.name][1 - RUNS_SHOWN :], run]
    if len(runs) == 1:
        return []
    by_run: dict[str, list[dict[str, Any]]] = defaultdict(list)
    with store.connect(runs) as db:
        for row in db.rows(read_sql("compare/history")):
            by_run[row["run"]].append(row)

    points: dict[tuple[Any, ...], list[ScorePoint]] = defaultdict(list)
    for each in runs:
        for row in by_run[each.name]:
            measured = {name: row[name] for name in ("run", "mean", "ci_low", "ci_high", "sessions")}
            point = ScorePoint(created_at=each.manifest.created_at, verdict=each.manifest.verdict, **measured)
            points[_measured_as(row)].append(point)

    latest = by_run[run.name]
    has_one_service = len({row["service"] for row in latest}) == 1
    tests = sum(bool(row["gates"]) for row in latest)
    return [
        ScoreHistory(
            service=None if has_one_service else row["service"],
            points=tuple(found),
            # Scores that only inform are a family of their own, so that they take no power from those that gate.
            drift=find_drift(found, row, family=tests if row["gates"] else len(latest) - tests),
            **{name: row[name] for name in ("evaluator", "gates", "lower_is_better", "low", "high")},
        )
        for row in latest
        if len(found := points[_measured_as(row)]) > 1
    ]


def _measured_as(row: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(row[name] for name in ("service", "evaluator", "kind", "version", "judge"))


def find_drift(points: Sequence[ScorePoint], evaluator: dict[str, Any], family: int) -> Drift | None:
    """A fitted line that falls by more than the scatter around it explains. `family` counts the scores so tested."""
    windows = {len(points[-size:]) for size in DRIFT_WINDOWS if len(points) >= FEWEST_DRIFT_RUNS}
    worse = worse_sign(evaluator["lower_is_better"])
    for size in sorted(windows, reverse=True):
        recent = points[-size:]
        change, t = _trend([point.mean for point in recent])
        p_value = min(1.0, _t_tail(worse * t, size - 2) * family * len(windows))
        scale = scale_of(evaluator["low"], evaluator["high"], recent[0].mean)
        if p_value <= ALPHA and worse * change > SMALLEST_DRIFT * scale:
            moved = (
                f"{'risen' if change > 0 else 'fallen'} by about {format_value(evaluator['evaluator'], abs(change))}"
            )
            description = f"{evaluator['evaluator']} has {moved} over the {size} runs since {recent[0].run}."
            return Drift(since=recent[0].run, runs=size, change=change, p_value=p_value, description=description)
    return None


def _trend(means: Sequence[float]) -> tuple[float, float]:
    """The least-squares line's change from end to end, and its t statistic."""
    count, average = len(means), sum(means) / len(means)
    steps = [index - (count - 1) / 2 for index in range(count)]
    spread = sum(step**2 for step in steps)
    slope = sum(step * (mean - average) for step, mean in zip(steps, means, strict=True)) / spread
    scatter = sum((mean - average - slope * step) ** 2 for step, mean in zip(steps, means, strict=True)) / (count - 2)
    return slope * (count - 1), slope / max(math.sqrt(scatter / spread), 1e-15)


def _t_tail(t: float, df: int) -> float:
    """Student's upper tail by Wallace's approximation, which spares every run the import of SciPy."""
    z = math.copysign((8 * df + 1) / (8 * df + 3) * math.sqrt(df * math.log1p(t * t / df)), t)
    return math.erfc(z / math.sqrt(2)) / 2
