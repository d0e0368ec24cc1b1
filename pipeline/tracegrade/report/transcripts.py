"""The few sessions that a page shows in full."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tracegrade.report.markup import MASK_MARGIN
from tracegrade.store import Database, read_sql

Row = dict[str, Any]
TURNS_SHOWN = 20
CALLS_SHOWN = 60
SCORES_SHOWN = 40
LONGEST_TEXT = 3000
SHORTEST_TEXT = 200
TEXT_PER_SESSION = 40_000


@dataclass
class Transcript:
    """A session, its turns, and their `calls`. Each of these rows has the `problems` among its scores.

    A text is a `start` and a `length`; both are None if it was not recorded, or if the page is to hold no text.
    """

    session: Row
    turns: list[Row] = field(default_factory=list)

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
    for table in ("shown_problems", "shown_turns"):
        db.execute(f"create or replace temp table {table} as {read_sql(f'report/{table}')}")
    problems = _grouped(db.rows("select * from shown_problems order by place"), "session_id", "trace_id", "span_id")
    calls = _grouped(db.rows(read_sql("report/transcript_calls")), "trace_id")
    turns = _grouped(db.rows(read_sql("report/transcript_turns")), "session_id")
    found = {row["session_id"]: Transcript(row) for row in db.rows(read_sql("report/transcript_sessions"))}
    for session_id, transcript in found.items():
        transcript.turns = turns[session_id,]
        for turn in transcript.turns:
            turn["calls"] = calls[turn["trace_id"],]
            for call in turn["calls"]:
                call["problems"] = problems.pop((session_id, turn["trace_id"], call["span_id"]), [])
            turn["problems"] = problems.pop((session_id, turn["trace_id"], None), [])
        # The rest are the session's own, or belong to a part that is not shown.
        transcript.session["problems"] = [row for key, rows in problems.items() if key[0] == session_id for row in rows]
    return {session_id: found[session_id] for session_id in wanted if session_id in found}


def _grouped(rows: Sequence[Row], *columns: str) -> defaultdict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return groups
