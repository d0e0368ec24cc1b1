"""`tracegrade watch`."""

from typing import Annotated, Any

from typer import Argument

from tracegrade.cli.app import app
from tracegrade.cli.aws_options import LOG_SOURCES, PUBLISHING
from tracegrade.cli.options import JUDGE, LOAD, SCORING, STORE, Flags, flag, with_flags

WATCHING: Flags = {
    "name": flag(str, "--name", "NAME", "Names the watermark and the runs. By default `watch`."),
    "since": flag(str, "--since", "TIME", "Where a new watch starts. By default one interval back."),
    "until": flag(str, "--until", "TIME", "Stop when the sessions that end before this are scored."),
    "interval_minutes": flag(float, "--interval", "MINUTES", "The pause between windows. By default 15."),
    "once": flag(bool, "--once", None, "Catch up and stop, as for cron."),
    "retry_now": flag(bool, "--retry-now", None, "Try a judge that has failed at once, without waiting."),
    "sample": flag(str, "--sample", "PERCENT", "Score only this share of the sessions, such as 10%."),
    "filters": flag(list[str], "--filter", "KEY=VALUE", "A column of `sessions` or an attribute. Repeatable."),
    "publish_to": flag(list[str], "--publish", "PLACE", "Publish to a log group or an s3:// prefix. Repeatable."),
    **{name: LOAD[name] for name in ("services", "scopes", "memory")},
    **{name: SCORING[name] for name in ("evaluators", "references")},
    "judge": JUDGE["judge"],
    "max_cost": flag(float, "--max-cost", "USD", "The most that judges may cost in one UTC day."),
    "max_calls": flag(int, "--max-calls", "N", "The most judge calls in one UTC day."),
}


@app.command()
@with_flags(LOG_SOURCES, WATCHING, PUBLISHING, STORE)
def watch(
    sources: Annotated[list[str] | None, Argument(help="Folders or s3:// prefixes, in place of log groups.")] = None,
    **options: Any,
) -> None:
    """Score sessions as they end. After a stop, it goes on from where it was.

    Example: tracegrade watch --agent order_support --sample 10% --publish /tracegrade/scores
    """
    from tracegrade import aws
    from tracegrade.cli.console import PROGRESS, say, warn
    from tracegrade.report.text import plural

    def tell(done: aws.WatchedWindow) -> None:
        stored = f" in the run {done.run.name}" if done.run else ""
        published = ", published" if done.publication else ""
        say(f"{done.since:%FT%TZ} to {done.until:%FT%TZ}: {plural(done.session_count, 'session')}{stored}{published}")
        for reason in done.run.manifest.incomplete_reasons if done.run else ():
            warn(f"the window is incomplete: {reason}")

    aws.watch(*sources or [], on_window=tell, progress=PROGRESS, **options)
