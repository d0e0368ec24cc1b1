"""`pull`: CloudWatch log groups into a folder that `run` reads.

Each group has a folder, with one file for each stretch of time. A file appears whole or not at all and is named after
its stretch, so the folder itself says what is still to be read.
"""

import gzip
import hashlib
import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import orjson

from tracegrade.archives.aws_session import aws_errors, client
from tracegrade.aws.files import held_alone, make_private_folder, replacing
from tracegrade.aws.log_groups import Agent, LogGroup, find_groups, region_of
from tracegrade.errors import UsageError
from tracegrade.progress import SILENT, Progress
from tracegrade.report.text import plural
from tracegrade.settings import Settings, load_settings

Stretch = tuple[int, int]  # Milliseconds since 1970, half-open.
READERS = 8
SHORTEST_WINDOW_MS = 15 * 60_000
MOST_WINDOWS = 48
# It has the form of a cut `filter-log-events` result, so `run` takes an interrupted pull for what it is: incomplete.
UNFINISHED = "unfinished-pull.json"
_WINDOW_FILE = re.compile(r"\.?(?P<start>\d+)-(?P<end>\d+)(?P<recent>\.recent)?\.gz")


@dataclass(frozen=True)
class PullResult:
    folder: Path
    since: datetime
    until: datetime
    events: dict[str, int]  # By log group. Stretches that the folder already held are not counted.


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
    """Read log groups' events, by their own time, into `out`. Only what the folder lacks is read."""
    settings = load_settings({"config": config, "since": since, "until": until})
    start, end = settings.load.since, datetime.now(UTC)
    end = min(end, settings.load.until if until and settings.load.until else end)
    if start is None or start >= end:
        raise UsageError("--since must be in the past, and before --until.")
    reader = LogReader(log_groups, agent, settings)
    for group in reader.groups:
        if group.retention_days and start < datetime.now(UTC) - timedelta(days=group.retention_days):
            progress.note(
                f"{group.name} keeps only {plural(group.retention_days, 'day')} of events. Older ones are gone."
            )
    return PullResult(Path(out), start, end, reader.fill(Path(out), start, end, progress))


class LogReader:
    """Reads some log groups in parallel, at a pace that their region allows."""

    def __init__(self, log_groups: Sequence[str], agent: str | None, settings: Settings) -> None:
        runtime = Agent.parse(agent) if agent else None
        self._logs = client("logs", **region_of(runtime))
        self._lag = timedelta(minutes=settings.load.delivery_lag_minutes)
        self.groups = find_groups(self._logs, log_groups, runtime)
        rate = settings.aws.requests_per_second or (25 if self._logs.meta.region_name == "us-east-1" else 5)
        # On the event, not around the call, so that the SDK's own retries keep the pace too.
        self._logs.meta.events.register("before-send.cloudwatch-logs.FilterLogEvents", _Pace(rate).wait)

    def fill(self, out: Path, since: datetime, until: datetime, progress: Progress = SILENT) -> dict[str, int]:
        """Add this stretch to the folder, with whatever an interrupted pull left undone there."""
        make_private_folder(out)
        with held_alone(out / ".lock", f"another pull is writing to {out}."):
            folders = {out / _folder_name(group): group for group in self.groups}
            wanted = _unfinished(out)
            recent = [window for folder in folders for window in _windows(folder) if window.is_recent]
            for folder in folders:
                again = [window.stretch for window in recent if window.path.parent == folder]
                wanted.setdefault(folder.name, []).extend([(milliseconds(since), milliseconds(until)), *again])
            _record_unfinished(out, wanted)
            partials = [path for folder in folders for path in folder.glob(".*.partial")]
            for leftover in [*(window.path for window in recent), *partials]:
                leftover.unlink()
            events = self._read_gaps(folders, wanted, progress)
            others = {name: stretches for name, stretches in wanted.items() if out / name not in folders}
            _record_unfinished(out, others)
        if others:
            progress.note(f"{out} also holds an unfinished pull of other groups. Run that pull again to finish it.")
        return events

    def _read_gaps(
        self, folders: dict[Path, LogGroup], wanted: dict[str, list[Stretch]], progress: Progress
    ) -> dict[str, int]:
        settled = milliseconds(datetime.now(UTC) - self._lag)
        jobs = [
            (group, folder, window, window[1] > settled)
            for folder, group in folders.items()
            for gap in gaps(wanted[folder.name], [window.stretch for window in _windows(folder)])
            for window in _split(gap, settled)
        ]
        events, stop = dict.fromkeys((group.name for group in self.groups), 0), threading.Event()
        with progress.task("Reading CloudWatch", len(jobs)) as advance, ThreadPoolExecutor(READERS) as pool:
            try:
                reads = {pool.submit(self._read_window, *job, stop): job[0] for job in jobs}
                for read in as_completed(reads):
                    events[reads[read].name] += read.result()
                    advance(1)
            finally:
                stop.set()
        return events

    def _read_window(self, group: LogGroup, folder: Path, window: Stretch, recent: bool, stop: threading.Event) -> int:
        folder.mkdir(exist_ok=True)
        path, count = folder / f"{window[0]}-{window[1]}{'.recent' if recent else ''}.gz", 0
        with replacing(path) as partial, gzip.open(partial, "wb", compresslevel=1) as file:
            for events in self._pages(group, window, stop):
                file.write("".join(map(_export_line, events)).encode(errors="replace"))
                count += len(events)
        if not count:
            path.rename(folder / f".{path.name}")  # Hidden from `run`, but still a record that it was read.
        return count

    def _pages(self, group: LogGroup, window: Stretch, stop: threading.Event) -> Iterator[list[dict[str, Any]]]:
        request = {"logGroupName": group.name, "startTime": window[0], "endTime": window[1] - 1}
        if group.only:
            request["filterPattern"] = f'"{group.only.name}"'
        while not stop.is_set():
            with aws_errors(f"read the log group {group.name}"):
                page = self._logs.filter_log_events(**request)
            yield [event for event in page.get("events", []) if not group.only or group.only.wrote(event["message"])]
            if not page.get("nextToken"):  # An empty page is not the end.
                return
            request["nextToken"] = page["nextToken"]
        raise InterruptedError


def drop_before(out: Path, moment: datetime) -> None:
    """Remove the pulled files that end before this time."""
    for folder in out.glob("*/"):
        for window in _windows(folder):
            if window.stretch[1] <= milliseconds(moment):
                window.path.unlink()


def gaps(wanted: Sequence[Stretch], held: Sequence[Stretch]) -> list[Stretch]:
    """The time that is wanted and not held, as the fewest stretches."""
    steps = [(start, 1, 0) for start, _ in wanted] + [(end, -1, 0) for _, end in wanted]
    steps += [(start, 0, 1) for start, _ in held] + [(end, 0, -1) for _, end in held]
    found: list[Stretch] = []
    previous = wanting = holding = 0
    for moment, wants, holds in sorted(steps):
        if wanting and not holding and moment > previous:
            found.append((found.pop()[0] if found and found[-1][1] == previous else previous, moment))
        previous, wanting, holding = moment, wanting + wants, holding + holds
    return found


def milliseconds(moment: datetime) -> int:
    return max(0, (moment - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1))


def _split(gap: Stretch, settled: int) -> list[Stretch]:
    """Windows to read in parallel. What follows `settled` can still gain events, so it is a window of its own."""
    start, end = gap
    cut = min(max(start, settled), end)
    length = max(SHORTEST_WINDOW_MS, -((start - cut) // MOST_WINDOWS))
    return [(at, min(at + length, cut)) for at in range(start, cut, length)] + ([(cut, end)] if cut < end else [])


@dataclass(frozen=True)
class _Window:
    path: Path
    stretch: Stretch
    is_recent: bool


def _windows(folder: Path) -> list[_Window]:
    named = ((path, _WINDOW_FILE.fullmatch(path.name)) for path in folder.glob("*.gz"))
    return [_Window(path, (int(m["start"]), int(m["end"])), bool(m["recent"])) for path, m in named if m]


def _folder_name(group: LogGroup) -> str:
    """Readable, and different for each account, region and agent that a group of this name is read for."""
    identity = hashlib.sha256(f"{group.arn} {group.only and group.only.name}".encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', group.name)[-80:].strip('-')}-{identity}"


def _export_line(event: dict[str, Any]) -> str:
    """As an export task writes it. A line break in JSON is only spacing, and other messages are not telemetry."""
    moment = datetime.fromtimestamp(event["timestamp"] / 1000, UTC).isoformat(timespec="milliseconds")[:-6]
    message = event["message"].replace("\n", " ").replace("\r", " ")
    return f"{moment}Z {message}\n"


def _unfinished(out: Path) -> dict[str, list[Stretch]]:
    marker = out / UNFINISHED
    wanted = orjson.loads(marker.read_bytes())["wanted"] if marker.exists() else {}
    return {name: [(start, end) for start, end in stretches] for name, stretches in wanted.items()}


def _record_unfinished(out: Path, wanted: dict[str, list[Stretch]]) -> None:
    if not wanted:
        (out / UNFINISHED).unlink()
        return
    with replacing(out / UNFINISHED) as partial:
        partial.write_bytes(orjson.dumps({"events": [], "nextToken": "Run the pull again.", "wanted": wanted}))


class _Pace:
    """Spaces requests evenly, across threads."""

    def __init__(self, per_second: float) -> None:
        self._interval, self._next, self._lock = 1 / per_second, 0.0, threading.Lock()

    def wait(self, **_: object) -> None:
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next)
            self._next = turn + self._interval
        time.sleep(turn - now)
