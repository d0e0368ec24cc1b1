"""A run in the terminal: a short summary on stdout, and what is wrong with it on stderr."""

from collections.abc import Mapping, Sequence
from typing import Any

from tracegrade.api.inventory import Inventory
from tracegrade.api.result import GATE_FAILED, RunResult
from tracegrade.cli.console import note, print_table, say, warn
from tracegrade.formatting import format_cost, format_count, format_interval, format_percent, format_value
from tracegrade.report.text import plural
from tracegrade.store import read_sql

FINDINGS_SHOWN = 5
_OUTCOMES = {"met": ("met", "green"), "missed": ("missed", "bold red"), "no_verdict": ("not decided", "yellow")}


def print_run(result: RunResult) -> None:
    with result.run.connect() as db:
        inventory = Inventory.of(db, result.run.manifest)
        summary = db.rows(read_sql("explore/scoreboard"))
        (spent,) = db.rows(read_sql("explore/judge_spending"))
    say(f"Run {result.name}: {inventory.rebuilt}, from {plural(inventory.files, 'file')}", "bold")
    if result.session_count and summary:
        say()
        _print_scores(summary)
    if spent["calls"] is not None:
        calls, reused = plural(spent["calls"], "call"), plural(spent["cached"], "verdict")
        say(f"\nJudges: {calls}, {reused} reused, cost {format_cost(spent['cost_usd'])}")
    if result.minimums:
        say()
    for minimum in result.minimums:
        outcome, style = _OUTCOMES[minimum.status]
        say(f"Minimum {outcome}: {minimum.reason}", style)
    if result.comparison:
        from tracegrade.cli.comparison_view import print_comparison

        say()
        print_comparison(result.comparison)
    if result.report_folder:
        say(f"\nBaseline report: {result.report_folder / 'baseline.html'}")
    _warn_of(inventory)
    for reason in result.no_verdict:
        if result.exit_code == GATE_FAILED:  # Another gate has given the verdict.
            warn(reason)
        else:
            note(f"No verdict: {reason.removesuffix('.')}.")


def _print_scores(summary: Sequence[Mapping[str, Any]]) -> None:
    headings = ["Evaluator", "Mean", "95% interval", "Scored", "Errors", "Coverage"]
    rows = [
        [
            row["evaluator"],
            format_value(row["evaluator"], row["mean"]),
            format_interval(row["evaluator"], row["ci_low"], row["ci_high"]),
            format_count(row["scored"]),
            format_count(row["errors"]),
            format_percent(row["coverage"]),
        ]
        for row in summary
    ]
    print_table(headings, rows, right=headings[1:])


def _warn_of(inventory: Inventory) -> None:
    for reason in inventory.incomplete_reasons:
        warn(f"the run is incomplete: {reason}")
    # With no sessions, even a remark may be the cause.
    findings = [each for each in inventory.findings if each.severity != "info" or not inventory.sessions]
    for finding in findings[:FINDINGS_SHOWN]:
        warn(f"{finding.summary}\n  {finding.remedy}" if finding.remedy else finding.summary)
    if more := findings[FINDINGS_SHOWN:]:
        note(f"The report and `tracegrade doctor` have {plural(len(more), 'more finding')}.")
    if not inventory.sessions:
        note(f"Seen instead of sessions: {inventory.seen}.")
