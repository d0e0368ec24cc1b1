"""The folder that a pull writes.

Each group has a folder, with one file for each stretch of time. A file appears whole or not at all and is named after
its stretch, so the folder itself says what is still to be read.
"""

import gzip
import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from tracegrade.aws.log_groups import LogGroup
from tracegrade.aws.pulling.stretches import Stretch, milliseconds
from tracegrade.report.folders import replacing

# It has the form of a cut `filter-log-events` result, so `run` takes an interrupted pull for what it is: incomplete.
UNFINISHED = "unfinished-pull.json"
_WINDOW_FILE = re.compile(r"\.?(?P<start>\d+)-(?P<end>\d+)(?P<recent>\.recent)?\.gz")


@dataclass(frozen=True)
class Window:
    path: Path
    stretch: Stretch
    is_recent: bool

    def lines(self) -> Iterator[bytes]:
        with gzip.open(self.path) as file:
            yield from file


def windows(folder: Path) -> list[Window]:
    named = ((path, _WINDOW_FILE.fullmatch(path.name)) for path in folder.glob("*.gz"))
    return [Window(path, (int(m["start"]), int(m["end"])), bool(m["recent"])) for path, m in named if m]


def held(folder: Path) -> list[Stretch]:
    return [window.stretch for window in windows(folder)]


def write_window(folder: Path, stretch: Stretch, pages: Iterable[list[bytes]], *, is_recent: bool = False) -> int:
    """Returns the number of lines."""
    folder.mkdir(parents=True, exist_ok=True)
    path, count = folder / f"{stretch[0]}-{stretch[1]}{'.recent' if is_recent else ''}.gz", 0
    with replacing(path) as partial, gzip.open(partial, "wb", compresslevel=1) as file:
        for lines in pages:
            file.write(b"".join(lines))
            count += len(lines)
    if not count:
        path.rename(folder / f".{path.name}")  # Hidden from `run`, but still a record that it was read.
    return count


def drop_before(out: Path, moment: datetime) -> None:
    """Remove the pulled files that end before this time."""
    for folder in out.glob("*/"):
        for window in windows(folder):
            if window.stretch[1] <= milliseconds(moment):
                window.path.unlink()


def folder_name(group: LogGroup) -> str:
    """Readable, and different for each account, region and agent that a group of this name is read for."""
    identity = hashlib.sha256(f"{group.arn} {group.only and group.only.name}".encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', group.name)[-80:].strip('-')}-{identity}"


def export_line(event: dict[str, Any]) -> bytes:
    """As an export task writes it. A line break in JSON is only spacing, and other messages are not telemetry."""
    moment = datetime.fromtimestamp(event["timestamp"] / 1000, UTC).isoformat(timespec="milliseconds")[:-6]
    message = event["message"].replace("\n", " ").replace("\r", " ")
    return f"{moment}Z {message}\n".encode(errors="replace")


def unfinished(out: Path) -> dict[str, list[Stretch]]:
    marker = out / UNFINISHED
    wanted = orjson.loads(marker.read_bytes())["wanted"] if marker.exists() else {}
    return {name: [(start, end) for start, end in stretches] for name, stretches in wanted.items()}


def record_unfinished(out: Path, wanted: dict[str, list[Stretch]]) -> None:
    if not wanted:
        (out / UNFINISHED).unlink()
        return
    with replacing(out / UNFINISHED) as partial:
        partial.write_bytes(orjson.dumps({"events": [], "nextToken": "Run the pull again.", "wanted": wanted}))
