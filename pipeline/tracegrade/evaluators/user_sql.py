"""Users' evaluators that run as SQL. A fault in one is reported as theirs to fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from tracegrade.errors import UsageError
from tracegrade.evaluators.model import TARGET_IDS, Level, SqlEvaluator
from tracegrade.store import Database, Store, literal, read_sql

_TABLES = {"session": "sessions", "trace": "turns", "tool_call": "tool_calls"}


def own_query(sql: str, level: Level, low: float, high: float) -> str:
    """DuckDB's `query` takes one select and nothing else, whatever semicolon or comment follows it."""
    return (
        f"with given as (select *, [{_ids(level)}] as target from query(\n{literal(sql)})),\n"
        f"bounds as (select {literal(low)}::double as low, {literal(high)}::double as high)\n"
        f"select * from (\n{read_sql('judges/own_query')})"
    )


def search_query(terms: list[str], expect: str, *, are_keywords: bool, ignore_case: bool) -> str:
    """Looks in each answer for keywords, or else for patterns."""
    patterns = [f"regexp_escape(nfc_normalize({literal(t)}))" if are_keywords else literal(t) for t in terms]
    answer = "nfc_normalize(response)" if are_keywords else "response"
    tests = ", ".join(f"regexp_matches({answer}, {pattern}, '{'i' if ignore_case else 'c'}')" for pattern in patterns)
    return (
        f"with searched as (select session_id, trace_id, answered, {literal(expect)} as expect, "
        f"{literal(terms)} as terms, [{tests}] as is_found from turns)\n"
        f"select * from (\n{read_sql('judges/answer_search')})"
    )


def check_regex(evaluator: str, regex: str) -> None:
    try:
        with duckdb.connect() as connection:
            connection.execute(f"select regexp_matches('', {literal(regex)})")
    except duckdb.Error as error:
        raise UsageError(f"the regex of {evaluator} is not RE2, which has no look-around: {error}") from error


def check_query(evaluator: SqlEvaluator) -> None:
    """Bind the query to empty tables, so that a mistake in it shows before anything is loaded."""
    with TemporaryDirectory() as folder, Store(Path(folder)).connect([]) as db, _blaming(evaluator):
        db.execute(f"select * from (\n{evaluator.query}\n) limit 0")


def score_with_query(db: Database, evaluator: SqlEvaluator) -> None:
    name, table, ids = literal(evaluator.id), _TABLES[evaluator.level], _ids(evaluator.level)
    with _blaming(evaluator):
        db.execute(
            f"insert into scores by name select {name} as evaluator, {literal(evaluator.level)} as level, * "
            f"from (\n{evaluator.query}\n)"
        )
    # Such a row would be left out of every mean without a word.
    if strays := db.rows(f"select {ids} from scores anti join {table} using ({ids}) where evaluator = {name} limit 1"):
        target = ", ".join(f"{column} = {literal(value)}" for column, value in strays[0].items())
        raise UsageError(f"the query of the evaluator {evaluator.id} gives a row that is not in `{table}`: {target}.")


def _ids(level: Level) -> str:
    return ", ".join(TARGET_IDS[level])


@contextmanager
def _blaming(evaluator: SqlEvaluator) -> Iterator[None]:
    try:
        yield
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        cause = str(error).partition("\n\nLINE ")[0]  # The line numbers are those of our wrapper.
        ids = _ids(evaluator.level)
        raise UsageError(
            f"the query of the evaluator {evaluator.id} fails. It must select {ids} and value. {cause}"
        ) from error
