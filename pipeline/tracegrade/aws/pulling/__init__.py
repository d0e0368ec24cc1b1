"""`pull`: CloudWatch log groups into a folder that `run` reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tracegrade.aws.log_groups import Agent
from tracegrade.aws.pulling.reader import LogReader
from tracegrade.errors import UsageError
from tracegrade.progress import SILENT, Progress
from tracegrade.report.text import plural
from tracegrade.settings import Settings, load_settings


@dataclass(frozen=True)
class PullResult:
    folder: Path
    since: datetime
    until: datetime
    events: dict[str, int]  # By log group. Stretches that the folder already held are not counted.
    completing_events: int  # From outside the stretch, for the sessions under way at its ends.


def pull(
    *,
    out: str | Path,
    since: str | datetime = "1h",
    until: str | datetime | None = None,
    log_groups: Sequence[str] = (),
    agent: str | None = None,
    config: str | Path | Settings | None = None,
    progress: Progress = SILENT,
) -> PullResult:
    """Read log groups' events, by their own time, into `out`. Only what the folder lacks is read.

    A session that is under way at `since` or `until` is taken whole.
    """
    settings = load_settings({"config": config, "since": since, "until": until})
    start, end = settings.load.since, datetime.now(UTC)
    end = min(end, settings.load.until if until and settings.load.until else end)
    if start is None or start >= end:
        raise UsageError("--since must be in the past, and before --until.")
    reader = LogReader(log_groups, Agent.parse(agent) if agent else None, settings)
    for group in reader.groups:
        if group.retention_days and start < datetime.now(UTC) - timedelta(days=group.retention_days):
            progress.note(
                f"{group.name} keeps only {plural(group.retention_days, 'day')} of events. Older ones are gone."
            )
    if end > datetime.now(UTC) - timedelta(minutes=settings.load.idle_minutes):
        progress.note("Sessions may still be under way. To leave those out, give `run` the option --until 0m.")
    return PullResult(Path(out), start, end, *reader.fill(Path(out), start, end, progress, whole_sessions=True))
