"""A user's SQL evaluator: its rows become scores only if they name real targets, once each."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from tracegrade.errors import UsageError, suggestion
from tracegrade.evaluators.model import SqlEvaluator
from tracegrade.store import Database, Store, literal, read_sql

_TARGETS = {
    "session": ("sessions", ["session_id"]),
    "trace": ("turns", ["session_id", "trace_id"]),
    "tool_call": ("tool_calls", ["session_id", "trace_id", "span_id"]),
}
_OPTIONAL = ["label", "explanation", "status", "applies"]


def check_query(evaluator: SqlEvaluator) -> None:
    """Try the query on empty tables, so that a mistake in it shows before anything is loaded."""
    with TemporaryDirectory() as folder, Store(Path(folder)).connect([]) as db, _blaming(evaluator):
        columns = [
            column[0].lower() for column in db.execute(f"select * from {_wrapped(evaluator)} limit 0").description
        ]
    needed = [*_TARGETS[evaluator.level][1], "value"]
    if missing := [name for name in needed if name not in columns]:
        raise UsageError(
            f"the query of the evaluator {evaluator.id} has no column {missing[0]}. "
            f"At {evaluator.level} level it must select {', '.join(needed)}, and may select {', '.join(_OPTIONAL)}."
        )
    for name in set(columns) - {*_TARGETS["tool_call"][1], *needed, *_OPTIONAL}:
        if hint := suggestion(name, set(_OPTIONAL) - set(columns)):
            raise UsageError(f"the query of the evaluator {evaluator.id} has the unknown column {name}.{hint}")


def score_with_query(db: Database, evaluator: SqlEvaluator) -> None:
    table, keys = _TARGETS[evaluator.level]
    ids = ", ".join(keys)
    with _blaming(evaluator):
        db.execute(read_sql("scoring/query_rows").replace("$query", _wrapped(evaluator)))
        faults = {
            f"a row for something that is not in `{table}`": f"query_rows anti join {table} using ({ids})",
            "several rows for one target": f"query_rows group by {ids} having count(*) > 1",
        }
        for fault, rows in faults.items():
            if example := db.rows(f"select {ids} from {rows} order by all limit 1"):
                named = ", ".join(f"{name} = {literal(value)}" for name, value in example[0].items())
                raise UsageError(f"the query of the evaluator {evaluator.id} gives {fault}: {named}.")
        db.execute(read_sql("scoring/query_scores"), {"evaluator": evaluator.id})
    db.execute("drop table query_rows")


def _wrapped(evaluator: SqlEvaluator) -> str:
    """`query` takes one select statement and nothing else, whatever comments or semicolon follow it."""
    return f"query(\n{literal(evaluator.query)})"


@contextmanager
def _blaming(evaluator: SqlEvaluator) -> Iterator[None]:
    try:
        yield
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        raise UsageError(f"the query of the evaluator {evaluator.id} fails: {error}") from error
