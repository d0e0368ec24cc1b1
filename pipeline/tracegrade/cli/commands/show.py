"""`tracegrade show`."""

from typing import Annotated, Any

from typer import Argument, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import STORE, with_flags


@app.command()
@with_flags(STORE)
def show(
    session: Annotated[str, Argument(help="A session's id, the start of one, or a trace id.")],
    run: Annotated[str | None, Option(metavar="NAME", help="By default the newest run that has the session.")] = None,
    full: Annotated[bool, Option("--full", help="Do not shorten long text.")] = False,
    **options: Any,
) -> None:
    """Show one session: its turns, tool calls, scores and their reasons.

    Example: tracegrade show 3f9a1c --run monday
    """
    from tracegrade.api import show as api
    from tracegrade.cli.session_view import print_session

    print_session(api.show(session, run=run, **options), full=full)
