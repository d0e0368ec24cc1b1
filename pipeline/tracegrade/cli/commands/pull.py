"""`tracegrade pull`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tracegrade.cli.app import app
from tracegrade.cli.aws_options import LOG_SOURCES
from tracegrade.cli.options import CONFIG, with_flags


@app.command()
@with_flags(LOG_SOURCES, CONFIG)
def pull(
    out: Annotated[Path, Option("--out", metavar="FOLDER", help="The archive to write, or to add to.")],
    since: Annotated[str, Option(metavar="TIME", help="Read events from this UTC time, or age such as 24h.")] = "1h",
    until: Annotated[str | None, Option(metavar="TIME", help="Read events before this time. By default now.")] = None,
    **options: Any,
) -> None:
    """Read CloudWatch log groups into an archive. Run it again to resume.

    Example: tracegrade pull --agent order_support --since 24h --out exports/today
    """
    from tracegrade import aws
    from tracegrade.cli.console import PROGRESS, print_table, say
    from tracegrade.report.text import plural

    pulled = aws.pull(out=out, since=since, until=until, progress=PROGRESS, **options)
    say(f"Pulled {pulled.since:%FT%TZ} to {pulled.until:%FT%TZ}.")
    print_table(["log group", "events read"], [(g, f"{n:,}") for g, n in pulled.events.items()], right=["events read"])
    if pulled.completing_events:
        say(f"Added {plural(pulled.completing_events, 'event')} from outside that time, to keep sessions whole.")
    say(f"Next: tracegrade run {shlex.quote(str(out))}")
