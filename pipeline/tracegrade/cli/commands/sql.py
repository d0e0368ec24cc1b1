"""`tracegrade sql`."""

import sys
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import LOAD, STORE, with_flags
from tracegrade.errors import UsageError


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    PARQUET = "parquet"


@app.command()
@with_flags(STORE, {"memory": LOAD["memory"]})
def sql(
    query: Annotated[str | None, Argument(help="SQL, the name of a ready-made query, or - for standard input.")] = None,
    run: Annotated[list[str] | None, Option(metavar="NAME", help="See only this run. Repeatable.")] = None,
    format: Annotated[Format, Option(help="How to write the result.")] = Format.TABLE,
    tables: Annotated[bool, Option("--tables", help="Describe every table, or the one named.")] = False,
    queries: Annotated[bool, Option("--queries", help="List the ready-made queries, or print the one named.")] = False,
    **options: Any,
) -> None:
    """Query the store, or with no query open DuckDB's shell on it.

    Tables span all runs. The schema `latest` holds only the newest.

    Example: tracegrade sql "select name, count(*) from latest.tool_calls group by name"
    """
    from tracegrade.api.stores import open_store
    from tracegrade.cli import query_output, sql_help
    from tracegrade.store.querying import answered

    if tables or queries:
        return sql_help.print_tables(query) if tables else sql_help.print_queries(query)
    store = open_store(options)  # type: ignore[arg-type]
    runs = store.chosen(run or ())
    if query is None and sys.stdin.isatty():
        from tracegrade.cli.sql_shell import open_shell

        return open_shell(store, runs)
    if query in (None, "-"):
        query = sys.stdin.read().removeprefix("\ufeff")
    if format is Format.PARQUET and sys.stdout.isatty():
        raise UsageError("Parquet is not for a terminal. Send it to a file: > result.parquet")
    with answered(store, runs, query or "") as result:
        if result is None:
            return None
        if format is Format.TABLE:
            query_output.print_rows(result)
        elif format is Format.PARQUET:
            query_output.write_parquet(result, sys.stdout.buffer)
        else:
            (query_output.write_json if format is Format.JSON else query_output.write_csv)(result, sys.stdout)
    if not run:
        sql_help.warn_of_mixed_runs(query or "", len(runs))
    return None
