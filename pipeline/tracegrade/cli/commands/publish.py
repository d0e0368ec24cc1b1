"""`tracegrade publish`."""

from typing import Annotated, Any

from typer import Argument, Option

from tracegrade.cli.app import app
from tracegrade.cli.aws_options import PUBLISHING
from tracegrade.cli.options import STORE, with_flags


@app.command()
@with_flags(PUBLISHING, STORE)
def publish(
    run: Annotated[str, Argument(help="The stored run.")],
    log_group: Annotated[str | None, Option(metavar="GROUP", help="Write scores and metrics to this group.")] = None,
    to: Annotated[str | None, Option(metavar="S3_PREFIX", help="Write Parquet here, and print Athena's DDL.")] = None,
    again: Annotated[bool, Option("--again", help="Send scores that the log group has had already.")] = False,
    **options: Any,
) -> None:
    """Send a run's scores to CloudWatch, or its tables to S3.

    Example: tracegrade publish monday --log-group /tracegrade/scores
    """
    from tracegrade import aws
    from tracegrade.cli.console import PROGRESS, note, say
    from tracegrade.report.text import plural

    published = aws.publish(run, log_group=log_group, to=to, again=again, progress=PROGRESS, **options)
    tell = note if published.tables else say  # With --to, standard output is the DDL alone.
    if (logs := published.logs) and logs.sent_before and not logs.sent:
        tell(f"These scores are already published in {logs.log_group}. To send them twice, add --again.")
    elif logs:
        earlier = f", after {logs.sent_before:,} sent earlier" if logs.sent_before else ""
        tell(f"Published {plural(logs.sent, 'score')} to {logs.log_group}{earlier}.")
    if published.tables:
        note(f"Wrote {plural(len(published.tables.objects), 'file')} under {to}. In Athena, run each of these once:")
        say(published.tables.athena_ddl)
