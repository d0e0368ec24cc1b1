"""Run a user's SQL evaluator, so that a fault in it is reported as theirs to fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from tracegrade.errors import UsageError
from tracegrade.evaluators.model import SqlEvaluator
from tracegrade.store import Database, Store, literal

_TARGETS = {
    "session": ("sessions", "session_id"),
    "trace": ("turns", "session_id, trace_id"),
    "tool_call": ("tool_calls", "session_id, trace_id, span_id"),
}


def check_query(evaluator: SqlEvaluator) -> None:
    """Bind the query to empty tables, so that a mistake in it shows before anything is loaded."""
    with TemporaryDirectory() as folder, Store(Path(folder)).connect([]) as db, _blaming(evaluator):
        db.execute(f"select * from (\n{evaluator.query}\n) limit 0")


def score_with_query(db: Database, evaluator: SqlEvaluator) -> None:
    name, (table, ids) = literal(evaluator.id), _TARGETS[evaluator.level]
    with _blaming(evaluator):
        db.execute(
            f"insert into scores by name select {name} as evaluator, {literal(evaluator.level)} as level, * "
            f"from (\n{evaluator.query}\n)"
        )
    # Such a row would be left out of every mean without a word.
    if strays := db.rows(f"select {ids} from scores anti join {table} using ({ids}) where evaluator = {name} limit 1"):
        target = ", ".join(f"{column} = {literal(value)}" for column, value in strays[0].items())
        raise UsageError(f"the query of the evaluator {evaluator.id} gives a row that is not in `{table}`: {target}.")


@contextmanager
def _blaming(evaluator: SqlEvaluator) -> Iterator[None]:
    try:
        yield
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        cause = str(error).partition("\n\nLINE ")[0]  # The line numbers are those of our wrapper.
        ids = _TARGETS[evaluator.level][1]
        raise UsageError(
            f"the query of the evaluator {evaluator.id} fails. It must select {ids} and value. {cause}"
        ) from error
