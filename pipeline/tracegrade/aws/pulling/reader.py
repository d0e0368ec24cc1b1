"""Reading log groups into a folder: in parallel, to the last page, and at a pace that their region allows."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tracegrade.archives.aws_session import aws_errors, client
from tracegrade.aws.files import held_alone, make_private_folder
from tracegrade.aws.log_groups import Agent, LogGroup, find_groups, region_of
from tracegrade.aws.pulling.edges import complete_sessions
from tracegrade.aws.pulling.folder import (
    export_line,
    folder_name,
    held,
    record_unfinished,
    unfinished,
    windows,
    write_window,
)
from tracegrade.aws.pulling.stretches import Stretch, gaps, milliseconds
from tracegrade.progress import SILENT, Progress
from tracegrade.report.folders import PARTIAL
from tracegrade.settings import Settings

READERS = 8
SHORTEST_WINDOW_MS = 15 * 60_000
MOST_WINDOWS = 48


class LogReader:
    def __init__(self, log_groups: Sequence[str], agent: Agent | None, settings: Settings) -> None:
        self._logs = client("logs", **region_of(agent))
        self._load = settings.load
        self.groups = find_groups(self._logs, log_groups, agent)
        self._by_folder = {folder_name(group): group for group in self.groups}
        rate = settings.aws.requests_per_second or (25 if self._logs.meta.region_name == "us-east-1" else 5)
        # On the event, not around the call, so that the SDK's own retries keep the pace too.
        self._logs.meta.events.register("before-send.cloudwatch-logs.FilterLogEvents", _Pace(rate).wait)

    def fill(
        self, out: Path, since: datetime, until: datetime, progress: Progress = SILENT, *, whole_sessions: bool = False
    ) -> tuple[dict[str, int], int]:
        """Add this stretch to the folder, with whatever an interrupted pull left undone there.

        Returns the events read in each group, and those that `whole_sessions` added from outside the stretch.
        """
        make_private_folder(out)
        with held_alone(out / ".lock", f"another pull is writing to {out}."):
            wanted, leftovers = unfinished(out), list[Path]()
            for name in self._by_folder:
                recent = [window for window in windows(out / name) if window.is_recent]
                wanted.setdefault(name, []).append((milliseconds(since), milliseconds(until)))
                wanted[name] += [window.stretch for window in recent]
                leftovers += [*(window.path for window in recent), *(out / name).glob(PARTIAL)]
            record_unfinished(out, wanted)
            for leftover in leftovers:
                leftover.unlink()
            events, added = self._read_gaps(out, wanted, progress), 0
            if whole_sessions:
                pulled = [stretch for name in self._by_folder for stretch in wanted[name]]
                with progress.task("Completing sessions"):
                    added = complete_sessions(out, list(self._by_folder), pulled, self._read_all, self._load)
            others = {name: stretches for name, stretches in wanted.items() if name not in self._by_folder}
            record_unfinished(out, others)
        if others:
            progress.note(f"{out} also holds an unfinished pull of other groups. Run that pull again to finish it.")
        return events, added

    def _read_all(self, out: Path, stretch: Stretch) -> None:
        self._read_gaps(out, {name: [stretch] for name in self._by_folder}, SILENT)

    def _read_gaps(self, out: Path, wanted: dict[str, list[Stretch]], progress: Progress) -> dict[str, int]:
        settled = milliseconds(datetime.now(UTC) - timedelta(minutes=self._load.delivery_lag_minutes))
        jobs = [
            (group, out / name, window)
            for name, group in self._by_folder.items()
            for gap in gaps(wanted[name], held(out / name))
            for window in _split(gap, settled)
        ]
        events, stop = dict.fromkeys((group.name for group in self.groups), 0), threading.Event()

        def read(group: LogGroup, folder: Path, window: Stretch) -> tuple[str, int]:
            return group.name, write_window(
                folder, window, self._pages(group, window, stop), is_recent=window[1] > settled
            )

        with progress.task("Reading CloudWatch", len(jobs)) as advance, ThreadPoolExecutor(READERS) as pool:
            try:
                for done in as_completed([pool.submit(read, *job) for job in jobs]):
                    name, count = done.result()
                    events[name] += count
                    advance(1)
            finally:
                stop.set()
        return events

    def _pages(self, group: LogGroup, window: Stretch, stop: threading.Event) -> Iterator[list[bytes]]:
        request = {"logGroupName": group.name, "startTime": window[0], "endTime": window[1] - 1}
        if group.only:
            request["filterPattern"] = f'"{group.only.name}"'
        while not stop.is_set():
            with aws_errors(f"read the log group {group.name}"):
                page = self._logs.filter_log_events(**request)
            events = page.get("events", [])
            yield [export_line(event) for event in events if not group.only or group.only.wrote(event["message"])]
            if not page.get("nextToken"):  # An empty page is not the end.
                return
            request["nextToken"] = page["nextToken"]
        raise InterruptedError


def _split(gap: Stretch, settled: int) -> list[Stretch]:
    """Windows to read in parallel. What follows `settled` can still gain events, so it is a window of its own."""
    start, end = gap
    cut = min(max(start, settled), end)
    length = max(SHORTEST_WINDOW_MS, -((start - cut) // MOST_WINDOWS))
    return [(at, min(at + length, cut)) for at in range(start, cut, length)] + ([(cut, end)] if cut < end else [])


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
