"""The few sessions that a page shows in full."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tracegrade.report.markup import MASK_MARGIN
from tracegrade.store import Database, read_sql

Row = dict[str, Any]
Groups = defaultdict[tuple[Any, ...], list[Row]]
TURNS_SHOWN = 20
CALLS_SHOWN = 60
SCORES_SHOWN = 40
LONGEST_TEXT = 3000
SHORTEST_TEXT = 200
TEXT_PER_SESSION = 40_000


@dataclass(frozen=True)
class Transcript:
    """A session, its turns, and their `calls`. Each of these rows has the `problems` among its scores.

    A text is a `start` and a `length`; both are None if it was not recorded, or if the page is to hold no text.
    """

    session: Row
    turns: list[Row]

    @property
    def text_limit(self) -> int:
        """A long session shows less of each message."""
        texts = 2 * sum(1 + len(turn["calls"]) for turn in self.turns)
        return max(SHORTEST_TEXT, min(LONGEST_TEXT, TEXT_PER_SESSION // max(texts, 1)))


def read_transcripts(db: Database, session_ids: Iterable[str], *, content: bool) -> dict[str, Transcript]:
    """By session id, in the order given. Where a session is too long, the parts with a problem are kept first."""
    wanted = list(dict.fromkeys(session_ids))
    if not wanted:
        return {}
    db.set_variables(
        shown_sessions=wanted,
        text_length=LONGEST_TEXT + 2 * MASK_MARGIN if content else None,
        turns_shown=TURNS_SHOWN,
        calls_shown=CALLS_SHOWN,
        scores_shown=SCORES_SHOWN,
    )
    problems = db.rows(read_sql("report/shown_problems"))
    weak = [problem for problem in problems if problem["gap"]]
    db.set_variables(weak_turns=_ids(weak, "trace_id"), weak_calls=_ids(weak, "span_id"))
    db.set_variables(shown_turns=_ids(db.rows(read_sql("report/shown_turns")), "trace_id"))
    calls = _grouped(db.rows(read_sql("report/transcript_calls")), "trace_id")
    turns = _grouped(db.rows(read_sql("report/transcript_turns")), "session_id")
    by_session = _grouped(problems, "session_id")
    found = {
        row["session_id"]: _assembled(row, turns[row["session_id"],], calls, by_session[row["session_id"],])
        for row in db.rows(read_sql("report/transcript_sessions"))
    }
    return {session_id: found[session_id] for session_id in wanted if session_id in found}


def _assembled(session: Row, turns: list[Row], calls: Groups, problems: list[Row]) -> Transcript:
    by_target = _grouped(problems, "trace_id", "span_id")
    for turn in turns:
        turn["calls"] = calls[turn["trace_id"],]
        turn["problems"] = by_target.pop((turn["trace_id"], None), [])
        for call in turn["calls"]:
            call["problems"] = by_target.pop((turn["trace_id"], call["span_id"]), [])
    # The rest are the session's own, or belong to a part that is not shown.
    session["problems"] = [problem for rest in by_target.values() for problem in rest]
    session["problems_left_out"] = problems[0]["total"] - len(problems) if problems else 0
    session["short_on"] = list(dict.fromkeys(problem["evaluator"] for problem in problems if problem["gap"]))
    return Transcript(session, turns)


def _ids(rows: Sequence[Row], column: str) -> list[str]:
    return sorted({row[column] for row in rows} - {None})


def _grouped(rows: Sequence[Row], *columns: str) -> Groups:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return groups
