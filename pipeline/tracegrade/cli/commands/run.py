"""`tracegrade run`."""

from typing import Annotated, Any

from typer import Argument, Exit, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import GATE, JUDGE, LOAD, REPORT, SCORING, STORE, with_flags


@app.command()
@with_flags(LOAD, SCORING, JUDGE, GATE, REPORT, STORE)
def run(
    sources: Annotated[
        list[str], Argument(help="Files, folders, globs, s3:// prefixes, - for standard input, or one stored run.")
    ],
    name: Annotated[str | None, Option("--name", metavar="NAME", help="By default the source and the time.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace a run of the same name.")] = False,
    against: Annotated[
        str | None, Option(metavar="RUN", help="Compare with a run, a baseline file, or `previous` in the series.")
    ] = None,
    series: Annotated[str | None, Option(metavar="NAME", help="The series of runs that this one belongs to.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the judges' calls and cost.")] = False,
    **options: Any,
) -> None:
    """Load an archive, score its sessions and write a baseline report.

    Example: tracegrade run exports/ --name monday --min TrajectoryInOrderMatch=0.9
    """
    from tracegrade.api import run as api
    from tracegrade.cli.console import PROGRESS, say
    from tracegrade.cli.run_view import print_run

    if dry_run:
        return say(str(api.estimate(*sources, progress=PROGRESS, **options)))
    result = api.run(*sources, name=name, replace=replace, series=series, against=against, progress=PROGRESS, **options)
    print_run(result)
    raise Exit(result.exit_code)
