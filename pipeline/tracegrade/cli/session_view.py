"""One session in the terminal."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from tracegrade.api.show import StoredSession
from tracegrade.cli.console import note, say
from tracegrade.credentials import mask_credentials
from tracegrade.formatting import format_cost, format_count, format_duration, format_value
from tracegrade.report.text import plural, shorten

LONGEST_TEXT = 1000
Row = Mapping[str, Any]


def print_session(found: StoredSession, *, full: bool) -> None:
    with found.run.connect() as db:
        (session,), turns, calls, scores = (
            db.rows(found.query(table)) for table in ("sessions", "turns", "tool_calls", "scores")
        )
        evaluators = {row["evaluator"]: row for row in db.rows("from evaluators")}
    printer = _Printer(evaluators, full)
    calls_of, scores_of = defaultdict(list), defaultdict(list)
    for call in calls:
        calls_of[call["trace_id"]].append(call)
    for score in scores:
        turn_id = None if score["level"] == "session" else score["trace_id"]
        scores_of[turn_id, score["span_id"] if score["level"] == "tool_call" else None].append(score)

    _print_heading(session, found.run.name)
    for turn in turns:
        say(f"\nTurn {turn['turn_index']}, {format_duration(turn['duration_ms'])}, trace {turn['trace_id']}", "bold")
        printer.field("User", turn["user_prompt"], "cyan")
        for call in calls_of[turn["trace_id"]]:
            printer.field("Tool", f"{call['name']} {call['arguments'] or ''}".rstrip(), "magenta")
            printer.field("Failed" if call["failed"] else "Result", call["result"], "red" if call["failed"] else "dim")
            printer.scores(scores_of.pop((turn["trace_id"], call["span_id"]), []))
        printer.field("Agent", turn["response"], missing="(no answer)" if turn["answered"] is False else None)
        if turn["failed"]:
            printer.field("Failed", turn["error"], "red")
        printer.scores(scores_of.pop((turn["trace_id"], None), []))
    # What is left is the session's own, and imported scores of spans that the archive lacks.
    if rest := [score for group in scores_of.values() for score in group]:
        say("\nSession", "bold")
        printer.scores(rest)
    if printer.has_shortened:
        note("Long text is shortened. --full shows it whole.")


def _print_heading(session: Row, run: str) -> None:
    say(f"Session {session['session_id']} of run {run}", "bold")
    facts = [
        session["service"],
        session["framework"],
        session["scenario_id"] and f"scenario {session['scenario_id']}",
        session["started_at"] and f"{session['started_at']:%Y-%m-%d %H:%M:%S} UTC",
    ]
    say(", ".join(filter(None, facts)))
    say(
        f"{plural(session['turn_count'], 'turn')}; time {format_duration(session['duration_ms'])}; "
        f"tokens {format_count(session['input_tokens'])} in, {format_count(session['output_tokens'])} out; "
        f"cost {format_cost(session['cost_usd'])}"
    )


class _Printer:
    def __init__(self, evaluators: Mapping[str, Row], full: bool) -> None:
        self._evaluators, self._full = evaluators, full
        self.has_shortened = False

    def field(self, label: str, value: str | None, style: str = "", missing: str | None = None) -> None:
        """Later lines are indented, so that no text can pose as a label."""
        text = (missing or "(not recorded)") if value is None else mask_credentials(value).strip()
        if not self._full and len(text) > LONGEST_TEXT:
            text, self.has_shortened = shorten(text, LONGEST_TEXT), True
        say(f"  {label:<8}" + text.replace("\n", "\n" + " " * 10), style)

    def scores(self, scores: Sequence[Row]) -> None:
        """Checks that passed share a line. Every other score has its reason."""
        passed = []
        for score in scores:
            name, evaluator = score["evaluator"], self._evaluators[score["evaluator"]]
            if evaluator["kind"] == "check" and score["value"] == evaluator["high"]:
                passed.append(name)
            elif score["applies"] is not False:
                value = format_value(name, score["value"]) if score["status"] == "scored" else score["status"]
                label = f" ({score['label']})" if score["label"] else ""
                reason = f": {score['explanation']}" if score["explanation"] else ""
                self.field("Score", f"{name} {value}{label}{reason}", "yellow")
        if passed:
            self.field("Passed", ", ".join(passed), "green")
