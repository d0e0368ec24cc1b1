"""The `--min` gate: is each service's mean good enough, and was enough scored to tell?"""

from dataclasses import dataclass
from math import floor
from typing import Any, Literal

from tracegrade.errors import UsageError
from tracegrade.evaluators.registry import find_id, known_evaluators, resolve_id
from tracegrade.settings import Settings
from tracegrade.store import Database

Status = Literal["met", "missed", "no_verdict"]
_ROUNDING = 1e-9


@dataclass(frozen=True)
class MinimumResult:
    """One minimum for one service. Where lower is better, `minimum` is the highest acceptable mean."""

    evaluator: str
    service: str | None
    minimum: float
    mean: float | None
    coverage: float | None
    status: Status
    reason: str
    lower_is_better: bool = False


def check_minimums(db: Database, settings: Settings, *, complete: bool) -> list[MinimumResult]:
    """A result for each minimum and each service that its evaluator applies to."""
    if not settings.scoring.minimums:
        return []
    in_run = {row["evaluator"]: row for row in db.rows("select * from evaluators")}
    summaries = db.rows("select * from service_summary where coverage is not null order by service")
    known = [evaluator.id for evaluator in known_evaluators(settings)]
    several = len({summary["service"] for summary in summaries}) > 1
    # Of two spellings of one evaluator the later wins, and flags come after the file.
    minimums = {
        # With nothing loaded, a name that we do not know may still be right.
        find_id(typed, in_run) or (resolve_id(typed, [*in_run, *known]) if in_run else typed): minimum
        for typed, minimum in settings.scoring.minimums.items()
    }
    results = []
    for name, minimum in minimums.items():
        if evaluator := in_run.get(name):
            refuse_off_scale(name, minimum, evaluator["low"], evaluator["high"])
            reason = f"{name} applies to no session of this run."
        else:
            remedy = " Ask for it with --evaluator, and with --judge or --references if it needs them."
            reason = f"This run did not score {name}.{remedy if in_run else ''}"
        results += [
            _weigh(summary, minimum, in_run[name]["lower_is_better"], settings.scoring.min_coverage, several, complete)
            for summary in summaries
            if summary["evaluator"] == name
        ] or [MinimumResult(name, None, minimum, None, None, "no_verdict", reason)]
    return results


def refuse_off_scale(evaluator: str, minimum: float, low: float | None, high: float | None) -> None:
    if (low is not None and minimum < low) or (high is not None and minimum > high):
        scale = (
            f"{low:g} to {high:g}" if None not in (low, high) else f"{low:g} up" if high is None else f"{high:g} down"
        )
        raise UsageError(f"the minimum {minimum:g} is off the scale of {evaluator}, which runs from {scale}.")


def _weigh(
    summary: dict[str, Any],
    minimum: float,
    lower_is_better: bool,
    min_coverage: float,
    name_service: bool,
    complete: bool,
) -> MinimumResult:
    mean, coverage = summary["mean"], summary["coverage"]
    subject = summary["evaluator"] + (f" in {summary['service'] or 'an unnamed service'}" if name_service else "")
    status: Status = "no_verdict"
    if coverage < min_coverage - _ROUNDING:
        percent = floor(coverage * 1000) / 10
        reason = f"{subject} scored only {percent:g}% of its targets. A verdict needs {min_coverage * 100:g}%."
    elif mean is None:
        reason = f"{subject} has no numerical scores."
    elif not complete:
        reason = f"{subject} has a mean of {_beside(mean, minimum)}, but only for a part of the run."
    else:
        missed = (mean - minimum if lower_is_better else minimum - mean) > _ROUNDING
        status = "missed" if missed else "met"
        if lower_is_better:
            relation = "over the limit" if missed else "within the limit"
        else:
            relation = "under the minimum" if missed else "which meets the minimum"
        reason = f"{subject} has a mean of {_beside(mean, minimum)}, {relation} of {minimum:g}."
    return MinimumResult(
        summary["evaluator"], summary["service"], minimum, mean, coverage, status, reason, lower_is_better
    )


def _beside(mean: float, minimum: float) -> str:
    """Short, unless rounding would put it on the minimum or past it."""
    short = round(mean, 3)
    return f"{short if (short - minimum) * (mean - minimum) > 0 and short else mean:.9g}"
