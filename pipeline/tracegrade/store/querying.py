"""Users' own SQL: over all runs or some, with the newest of them in the schema `latest`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import duckdb

from tracegrade.errors import UsageError, suggestion
from tracegrade.store.database import STAGED_IS_MISSING, Catalog, names_in
from tracegrade.store.layout import Run, Store
from tracegrade.store.schema import SQL_FOLDER, read_sql, tables

_NEED_STAGED = ("spans", "messages", "records")
_IN_LATEST = re.compile(r'(?i)\blatest"?\s*\.\s*"?\w+')
_NOT_THE_QUERYS_FAULT = (duckdb.OutOfMemoryException, duckdb.InternalException, duckdb.InterruptException)


def named_queries() -> dict[str, str]:
    """The question that each file of sql/queries/ answers, by name. It is the file's first line."""
    names = sorted(path.stem for path in (SQL_FOLDER / "queries").glob("*.sql"))
    return {name: read_sql(f"queries/{name}").partition("\n")[0].removeprefix("-- ") for name in names}


def query_text(query: str) -> str:
    """The SQL of a named query, or the query itself."""
    name, known = query.strip().replace("-", "_"), named_queries()
    if name in known:
        return read_sql(f"queries/{name}")
    if name in tables():
        return f"from {name}"
    if re.fullmatch(r"[\w=]*", name):
        raise UsageError(
            f"{query!r} is neither SQL nor a named query.{suggestion(name, [*known, *tables()])} "
            "List them with: tracegrade sql --queries"
        )
    return query


def definitions(store: Store, runs: Sequence[Run], names: Iterable[str], latest_names: Iterable[str]) -> list[str]:
    """The statements that define some names over the runs, and others over the newest of them."""

    def over(chosen: Sequence[Run], wanted: Iterable[str]) -> list[str]:
        catalog = Catalog(store.root, [(run.folder, run.manifest) for run in chosen])
        # Only a query that reads them may fail: a shell asks for every table, and columns share these names.
        return catalog.statements_for(name for name in wanted if name not in _NEED_STAGED or catalog.has_staged)

    return [
        "set timezone = 'UTC'",
        "create schema latest",
        "use latest",
        *over(runs[-1:], latest_names),
        "use main",
        *over(runs, names),
    ]


@contextmanager
def answered(
    store: Store, runs: Sequence[Run], query: str
) -> Iterator[tuple[duckdb.DuckDBPyConnection, duckdb.DuckDBPyRelation | None]]:
    """A connection, and on it the query's result, yet to be fetched: None if its last statement gives no rows."""
    query = query_text(query)
    words, unqualified = names_in(query), names_in(_IN_LATEST.sub("", query))
    if re.search(r"(?i)\b(show\s+(all\s+)?tables|information_schema|duckdb_(views|columns))\b", query):
        words = unqualified = [*words, *tables()]
    with store.connect(runs) as db:
        for statement in definitions(store, runs, unqualified, words if "latest" in words else ()):
            db.connection.execute(statement)
        try:
            yield db.connection, db.connection.sql(query)
        except _NOT_THE_QUERYS_FAULT:
            raise
        except duckdb.Error as error:
            raise UsageError(_explained(error)) from error


def _explained(error: duckdb.Error) -> str:
    if missing := re.search(r'Table with name "?([\w.+@=-]+)"? does not exist', str(error)):
        if missing[1].lower().removeprefix("latest.") in _NEED_STAGED:
            return STAGED_IS_MISSING
        schema, _, table = missing[1].rpartition(".")
        if schema not in ("", "latest") and table.lower() in tables():
            return f"a run is not a schema. Write `{table}`, and choose the run with: --run {schema}"
        # DuckDB's own suggestion knows only the views that this query named.
        return f"no table is named {missing[1]!r}.{suggestion(missing[1], tables())} See: tracegrade sql --tables"
    if "Referenced column" in str(error):
        return f"{error}\nList a table's columns with: tracegrade sql --tables TABLE"
    return str(error)
