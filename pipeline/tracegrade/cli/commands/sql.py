"""`tracegrade sql`."""

import sys
from typing import Annotated, Any

from typer import Argument, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import LOAD, STORE, RowFormat, with_flags


@app.command(context_settings={"ignore_unknown_options": True})  # A query may begin with a `--` comment.
@with_flags(STORE, {"memory": LOAD["memory"]})
def sql(
    query: Annotated[str | None, Argument(help="SQL, the name of a ready-made query, or - for standard input.")] = None,
    run: Annotated[list[str] | None, Option(metavar="NAME", help="See only this run. Repeatable.")] = None,
    format: RowFormat = "table",
    tables: Annotated[bool, Option("--tables", help="List the tables, or the columns of the one named.")] = False,
    queries: Annotated[bool, Option("--queries", help="List the ready-made queries, or print the one named.")] = False,
    **options: Any,
) -> None:
    """Query the store, or with no query open DuckDB's shell on it.

    Tables span all runs. The schema `latest` holds only the newest.

    Example: tracegrade sql "select name, count(*) from latest.tool_calls group by name"
    """
    from tracegrade.api.stores import open_store
    from tracegrade.cli import sql_help
    from tracegrade.cli.query_output import print_answer

    if tables or queries:
        (sql_help.print_tables if tables else sql_help.print_queries)(query)
        return
    store = open_store(**options)
    runs = store.chosen(run or ())
    if query is None and format == "table":
        from tracegrade.cli.sql_shell import open_shell

        open_shell(store, runs)
        return
    if query is None or query == "-":
        query = sql_help.query_from(sys.stdin.buffer)
    print_answer(store, runs, query, format)
    if not run:
        sql_help.warn_of_mixed_runs(query, len(runs))
