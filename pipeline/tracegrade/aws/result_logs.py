"""Scores as log records with embedded metrics.

A set of scores has one log stream, named by its fingerprint, and its records are numbered and sent in order. So the
stream itself says how much has been published, to any machine that asks.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from tracegrade.archives.aws_session import aws_errors, client
from tracegrade.aws.pulling.stretches import milliseconds
from tracegrade.errors import TracegradeError
from tracegrade.progress import Progress
from tracegrade.report.text import plural
from tracegrade.store import Database, read_sql

BATCH_BYTES, BYTES_PER_EVENT, BATCH_EVENTS = 1_048_576, 26, 10_000
# CloudWatch takes metrics from 14 days back to 2 hours ahead. An hour is left for the sending.
OLDEST_METRIC, NEWEST_METRIC = timedelta(days=14, hours=-1), timedelta(hours=1)
READABLE_AFTER_SECONDS = 10.0


@dataclass(frozen=True)
class LogsPublication:
    log_group: str
    log_stream: str
    sent: int
    sent_before: int


def publish_records(
    db: Database, group: str, fingerprint: str, namespace: str, again: bool, progress: Progress
) -> LogsPublication:
    now = datetime.now(UTC)
    db.set_variables(
        namespace=namespace, oldest_ms=milliseconds(now - OLDEST_METRIC), newest_ms=milliseconds(now + NEWEST_METRIC)
    )
    db.execute(read_sql("publish/numbered_scores"))
    total = db.value("select count(*) from numbered_scores")
    if imported := db.value("select count(*) from published_scores where is_imported"):
        progress.note(f"Left out {plural(imported, 'imported score')}, to avoid counting them twice in CloudWatch.")
    stream = _Stream(group, f"tracegrade/{fingerprint}" + (f"/{now:%Y%m%dT%H%M%S%f}" if again else ""))
    with aws_errors(f"publish to the log group {group}"):
        held = 0 if not total or stream.create(progress) else stream.records_held(total)
        with progress.task("Publishing scores", total - held) as advance:
            for batch in _batches(_messages(db, held, total)):
                stream.put(batch)
                advance(len(batch))
    if old := db.value(
        f"select count(*) from numbered_scores where wants_metric and not has_metric and position > {held}"
    ):
        progress.note(f"{plural(old, 'score')} went without metrics: CloudWatch takes those for the last 14 days only.")
    return LogsPublication(group, stream.name, total - held, held)


def _messages(db: Database, held: int, total: int) -> Iterator[str]:
    """A range at a time, so that memory stays flat."""
    for after in range(held, total, BATCH_EVENTS):
        db.set_variables(after=after, through=after + BATCH_EVENTS)
        yield from (message for (message,) in db.execute(read_sql("publish/records")).fetchall())


def _batches(messages: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for message in messages:
        length = len(message.encode()) + BYTES_PER_EVENT
        if size + length > BATCH_BYTES or len(batch) == BATCH_EVENTS:
            yield batch
            batch, size = [], 0
        batch.append(message)
        size += length
    if batch:
        yield batch


class _Stream:
    def __init__(self, group: str, name: str) -> None:
        self.name, self._group = name, group
        self._logs = client("logs", retries={"mode": "standard", "max_attempts": 9})
        self._place = {"logGroupName": group, "logStreamName": name}
        self._logs.meta.events.register("before-sign.cloudwatch-logs.PutLogEvents", _declare_metrics)
        self._logs.meta.events.register("needs-retry.cloudwatch-logs.PutLogEvents", _retry_only_refusals)

    def create(self, progress: Progress) -> bool:
        """False if it exists."""
        try:
            self._logs.create_log_stream(**self._place)
        except self._logs.exceptions.ResourceAlreadyExistsException:
            return False
        except self._logs.exceptions.ResourceNotFoundException:
            self._logs.create_log_group(logGroupName=self._group)
            progress.note(f"Created the log group {self._group}. It keeps events for ever until you set a retention.")
            self._logs.create_log_stream(**self._place)
        return True

    def records_held(self, total: int) -> int:
        if (held := self._last_position()) == total:
            return held
        time.sleep(READABLE_AFTER_SECONDS)  # A batch that was just accepted may not be readable yet.
        return self._last_position()

    def _last_position(self) -> int:
        request: dict[str, Any] = {**self._place, "startFromHead": False}
        while not (page := self._logs.get_log_events(**request))["events"]:
            if page["nextBackwardToken"] == request.get("nextToken"):
                return 0
            request["nextToken"] = page["nextBackwardToken"]
        return max(int(orjson.loads(event["message"])["attributes"]["tracegrade.position"]) for event in page["events"])

    def put(self, messages: list[str]) -> None:
        """Events are stamped now, which CloudWatch accepts however old the scores are. Records keep the true time."""
        now = milliseconds(datetime.now(UTC))
        events = [{"timestamp": now, "message": message} for message in messages]
        if rejected := self._logs.put_log_events(**self._place, logEvents=events).get("rejectedLogEventsInfo"):
            raise TracegradeError(
                f"CloudWatch rejected events for {self._group} because of their time ({', '.join(rejected)}). "
                "Check this machine's clock, then publish again."
            )


def _retry_only_refusals(response: Any, **_: object) -> bool | None:
    """After a time-out or a server's error the batch may have been stored. The next publication looks first."""
    return None if response and response[0].status_code < 500 else False


def _declare_metrics(request: Any, **_: object) -> None:
    request.headers["x-amzn-logs-format"] = "json/emf"
