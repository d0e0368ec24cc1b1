"""`publish`: a run's scores to CloudWatch Logs, or its tables to S3."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tracegrade.aws.log_groups import check_group_name
from tracegrade.aws.result_logs import LogsPublication, publish_records
from tracegrade.aws.resumed_sessions import keep_what_is_new
from tracegrade.aws.s3_tables import TablesPublication, parse_destination, publish_tables
from tracegrade.credentials import mask_credentials
from tracegrade.errors import NoVerdictError, UsageError
from tracegrade.progress import SILENT, Progress
from tracegrade.settings import Settings, load_settings
from tracegrade.settings.faults import overridden
from tracegrade.store import Run, Store, read_sql


@dataclass(frozen=True)
class Publication:
    run: str
    logs: LogsPublication | None
    tables: TablesPublication | None


@dataclass(frozen=True)
class Destinations:
    """Where scores go. A wrong name is refused here, before any work."""

    log_group: str | None
    to: str | None
    namespace: str
    content: bool

    def __post_init__(self) -> None:
        if self.log_group:
            check_group_name(self.log_group)
        if self.to:
            parse_destination(self.to)

    def __bool__(self) -> bool:
        return bool(self.log_group or self.to)


def publish(
    run: str,
    *,
    log_group: str | None = None,
    to: str | None = None,
    namespace: str | None = None,
    content: bool = False,
    again: bool = False,
    store: str | Path | None = None,
    config: str | Path | Settings | None = None,
    progress: Progress = SILENT,
) -> Publication:
    """Publish a stored run. Repeating the call finishes an interrupted one, and otherwise changes nothing.

    Explanations, which can quote the conversation, are sent only with `content`.
    """
    settings = load_settings({"config": config, "store": store})
    destinations = Destinations(log_group, to, overridden(settings.aws, namespace=namespace).namespace, content)
    if not destinations:
        raise UsageError("say where to publish, with --log-group GROUP or --to s3://BUCKET/PREFIX.")
    stored = Store(settings.store, settings.load.memory).run(run)
    return publish_run(stored, destinations, progress, again=again)


def publish_run(
    run: Run, destinations: Destinations, progress: Progress, *, again: bool = False, earlier: Sequence[Run] = ()
) -> Publication:
    """Of the scores that the `earlier` runs had, only changed ones are sent."""
    with run.connect() as db:
        db.set_variables(content=destinations.content)
        db.execute(read_sql("publish/scores"))
        if not db.value("select count(*) from published_scores"):
            raise NoVerdictError(f"the run {run.name!r} has no scores to publish.")
        if earlier:
            keep_what_is_new(db, earlier)
            if not db.value("select count(*) from published_scores"):
                return Publication(run.name, None, None)
        if not run.manifest.complete:
            progress.note(f"The run {run.name} is incomplete: {run.manifest.incomplete_reasons[0]}")
        if destinations.content:
            db.connection.create_function("masked", mask_credentials)
            db.execute("update published_scores set explanation = masked(explanation)")
        fingerprint, logs, tables = db.value(read_sql("publish/fingerprint")), None, None
        if destinations.log_group:
            logs = publish_records(db, destinations.log_group, fingerprint, destinations.namespace, again, progress)
        if destinations.to:
            tables = publish_tables(db, destinations.to, fingerprint, progress)
    return Publication(run.name, logs, tables)
