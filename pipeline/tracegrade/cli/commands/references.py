"""`tracegrade references`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import STORE, with_flags


@app.command()
@with_flags(STORE)
def references(
    run: Annotated[str | None, Argument(help="A stored run. By default the latest.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, in place of standard output.")] = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite FILE if it exists.")] = False,
    **options: Any,
) -> None:
    """Write a good run's prompts, answers and trajectories as a references file.

    Example: tracegrade references before --out references.json
    """
    from tracegrade.api import references as api
    from tracegrade.cli.console import PROGRESS

    dataset = api.references(run, out=out, replace=replace, progress=PROGRESS, **options)
    if out is None:
        sys.stdout.buffer.write(api.as_json(dataset).encode())
