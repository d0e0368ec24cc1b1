"""The report on one run: baseline.html, baseline.md and baseline.json."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracegrade.compare import baseline_bytes, score_history
from tracegrade.compare.history import ScoreHistory
from tracegrade.compare.scale import scale_of
from tracegrade.meanwhile import meanwhile
from tracegrade.report.folders import write_file
from tracegrade.report.headline import headline
from tracegrade.report.rendering import render_markdown, render_page
from tracegrade.report.transcripts import read_transcripts
from tracegrade.settings import Settings
from tracegrade.store import Database, Run, read_sql

if TYPE_CHECKING:
    from tracegrade.evaluators.minimums import MinimumResult


def write_baseline(
    db: Database, run: Run, settings: Settings, minimums: Sequence[MinimumResult] = (), no_verdict: Sequence[str] = ()
) -> Path:
    """Write the run's reports, and return their folder. `no_verdict` is why a gate that was asked for gave none."""
    folder = settings.report.folder / run.name
    # Each half is many small queries, which keep only one core busy.
    with db.cursor() as beside, meanwhile(lambda: baseline_bytes(beside, run.manifest, settings)) as baseline_file:
        facts = _gather(db, run, settings, minimums, no_verdict)
        page, markdown = render_page("baseline.html", **facts), render_markdown("baseline.md", **facts)
    for kind, content in (("json", baseline_file.result()), ("html", page), ("md", markdown)):
        write_file(folder / f"baseline.{kind}", content)
    return folder


def _gather(
    db: Database, run: Run, settings: Settings, minimums: Sequence[MinimumResult], no_verdict: Sequence[str]
) -> dict[str, Any]:
    def rows(query: str) -> list[dict[str, Any]]:
        return db.rows(read_sql(f"report/{query}"))

    (totals,) = rows("totals")
    summary = rows("scores")
    scores = [row for row in summary if row["kind"] != "metric" and row["coverage"] is not None]
    kinds = {row["kind"] for row in summary}
    findings, history = rows("findings"), score_history(run.store, run)
    service_scores = rows("service_scores") if totals["services"] > 1 else []
    db.set_variables(transcripts=settings.report.transcripts)
    worst = rows("worst_sessions")
    falling_short = worst[0]["falling_short"] if worst else 0
    shown = [row["session_id"] for row in worst[: settings.report.transcripts]]
    return {
        "manifest": run.manifest,
        "headline": headline(
            run.manifest,
            minimums,
            no_verdict=no_verdict,
            sessions=totals["sessions"],
            falling_short=falling_short,
            scores=scores,
            service_scores=service_scores,
            findings=findings,
            history=history,
            min_coverage=settings.scoring.min_coverage,
        ),
        "totals": totals,
        "minimums": sorted(minimums, key=lambda minimum: ("missed", "no_verdict", "met").index(minimum.status)),
        "scores": scores,
        "idle": [row["evaluator"] for row in summary if row["kind"] != "metric" and row["coverage"] is None],
        "metrics": [row for row in summary if row["kind"] == "metric"],
        "labels": _label_counts(db) if kinds & {"judge", "imported"} else {},
        "service_scores": service_scores,
        "reliability": rows("reliability") if totals["scenarios"] else [],
        "history": sorted(history, key=_liveliest_first),
        "tools": rows("tools") if totals["tool_calls"] else [],
        "usage": {row["measure"]: row for row in rows("usage")},
        "judging": db.rows("select * from judge_usage order by evaluator")
        if any(row["judge"] for row in summary)
        else [],
        "containers": rows("containers"),
        "findings": findings,
        "content": settings.report.content,
        "falling_short": falling_short,
        "transcripts": list(read_transcripts(db, shown, content=settings.report.content).values()),
    }


def _label_counts(db: Database) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {}
    for row in db.rows(read_sql("compare/labels")):
        counts.setdefault(row["evaluator"], Counter())[row["label"]] += row["targets"]
    return counts


def _liveliest_first(score: ScoreHistory) -> tuple[bool, bool, float]:
    means = [point.mean for point in score.points]
    return score.drift is None, not score.gates, (min(means) - max(means)) / scale_of(score.low, score.high, means[0])
