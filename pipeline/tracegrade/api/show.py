"""One session, with its turns, tool calls and scores."""

from __future__ import annotations  # Or `inspect.signature` would fail on names that are imported for typing.

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Unpack

from tracegrade.api.sql import frame
from tracegrade.api.stores import StoreOptions, open_store
from tracegrade.errors import UsageError
from tracegrade.store import Run, literal, read_sql

if TYPE_CHECKING:
    import polars as pl

_ORDERS = {
    "sessions": "session_id",
    "turns": "turn_index",
    "tool_calls": "turn_index, call_index",
    "model_calls": "turn_index, started_at, span_id",
    "scores": "evaluator, trace_id, span_id",
}


@dataclass(frozen=True)
class StoredSession:
    """A session's rows of five tables, each as a Polars frame."""

    session_id: str
    run: Run = field(repr=False)

    def query(self, table: str) -> str:
        return f"from {table} where session_id = {literal(self.session_id)} order by {_ORDERS[table]}"

    def _frame(self, table: str) -> pl.DataFrame:
        return frame(self.run.store, [self.run], self.query(table))

    @property
    def session(self) -> pl.DataFrame:
        return self._frame("sessions")

    @property
    def turns(self) -> pl.DataFrame:
        return self._frame("turns")

    @property
    def tool_calls(self) -> pl.DataFrame:
        return self._frame("tool_calls")

    @property
    def model_calls(self) -> pl.DataFrame:
        return self._frame("model_calls")

    @property
    def scores(self) -> pl.DataFrame:
        return self._frame("scores")


def show(session: str, *, run: str | None = None, **options: Unpack[StoreOptions]) -> StoredSession:
    """Find a session by its id, the start of its id or one of its trace ids, in the newest run that has it."""
    store = open_store(**options)
    runs = {each.name: each for each in store.chosen([] if run is None else [run])}
    with store.connect(list(runs.values())) as db:
        db.set_variables(typed=session, run_order=list(runs))
        found = db.rows(read_sql("explore/matching_sessions"))
        if not found:
            raise UsageError(
                f"no session is named {session!r} in {'any run' if run is None else f'the run {run!r}'}. "
                'List some with: tracegrade sql "select session_id from latest.sessions"'
            )
        if len(found) > 1:
            some = ", ".join(match["session_id"] for match in found)
            raise UsageError(f"several sessions start with {session!r}, among them {some}. Give more of the id.")
        session_id, holder = found[0]["session_id"], runs[found[0]["run"]]
        is_own = f"run = {literal(holder.name)} and session_id = {literal(session_id)}"
        slices = db.value(f"select list(distinct slice) from traces where {is_own}")
    # Seen through its own slices, a session reads as fast in a huge run as in a small one.
    return StoredSession(session_id, replace(holder, manifest=replace(holder.manifest, slices=slices or [])))
