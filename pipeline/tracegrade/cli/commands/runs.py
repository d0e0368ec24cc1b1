"""`tracegrade runs` and `tracegrade prune`."""

from typing import Annotated, Any

from typer import Argument, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import STORE, RowFormat, with_flags


@app.command()
@with_flags(STORE)
def runs(format: RowFormat = "table", **options: Any) -> None:
    """List the stored runs, oldest first.

    Example: tracegrade runs --format json
    """
    from tracegrade.api.runs import RUN_LIST
    from tracegrade.api.stores import open_store
    from tracegrade.cli.query_output import print_answer

    store = open_store(**options)
    print_answer(store, store.runs(), RUN_LIST, format)


@app.command()
@with_flags(STORE)
def prune(
    names: Annotated[list[str] | None, Argument(help="The runs to remove.", show_default=False)] = None,
    older_than: Annotated[
        str | None, Option(metavar="AGE", help="Also remove runs older than an age such as 30d, or a date.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the runs that would go.")] = False,
    **options: Any,
) -> None:
    """Remove runs, with their reports and the data that only they used.

    With no run and no age, only what no run uses is removed.

    Example: tracegrade prune --older-than 30d
    """
    from rich.filesize import decimal

    from tracegrade.api import runs as api
    from tracegrade.cli.console import PROGRESS, say
    from tracegrade.report.text import plural

    pruned = api.prune(*names or (), older_than=older_than, dry_run=dry_run, progress=PROGRESS, **options)
    for name in pruned.runs:
        say(name)
    count = plural(len(pruned.runs), "run")
    say(f"Would remove {count}." if dry_run else f"Removed {count}, and freed {decimal(pruned.freed_bytes)}.")
