"""Whole sessions: the events outside a pulled stretch that belong to the sessions under way at its ends."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import orjson

from tracegrade.aws.pulling.folder import Window, held, windows, write_window
from tracegrade.aws.pulling.stretches import Stretch, gaps, milliseconds
from tracegrade.settings.load import LoadSettings

# Reads a stretch of every group into a folder.
Read = Callable[[Path, Stretch], object]


def complete_sessions(
    out: Path, groups: Sequence[str], pulled: Sequence[Stretch], read: Read, load: LoadSettings
) -> int:
    """`groups` are folders in `out`, which hold all that was `pulled`. Returns the number of events added."""
    identity = hashlib.sha256(" ".join(sorted(groups)).encode()).hexdigest()[:8]
    before, after = out / f"before-{identity}", out / f"after-{identity}"
    inside, coverage = [w for name in groups for w in windows(out / name)], [held(out / name) for name in groups]

    def is_held(stretch: Stretch) -> bool:
        return not any(gaps([stretch], each) for each in coverage)

    step, reach = round(max(load.idle_minutes, 1) * 60_000), round(load.lookback_hours * 3_600_000)
    now, added = milliseconds(datetime.now(UTC)), 0
    for start, end in gaps(pulled, []):
        earliest, latest = max(start - reach, 0), min(end + reach, now)
        if not is_held((start - 1, start)):
            steps = [(max(at - step, earliest), at) for at in range(start, earliest, -step)]
            added += _follow([w for w in inside if _overlap(w.stretch, (start, start + step))], steps, read, before)
        if not is_held((end, end + 1)):
            steps = [(at, min(at + step, latest)) for at in range(end, latest, step)]
            added += _follow([w for w in inside if _overlap(w.stretch, (end - step, end))], steps, read, after)
    for window in [*windows(before), *windows(after)]:
        if is_held(window.stretch):
            window.path.unlink()
    return added


def _overlap(one: Stretch, other: Stretch) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _follow(nearest: Sequence[Window], steps: Sequence[Stretch], read: Read, folder: Path) -> int:
    """Read outwards for the sessions in `nearest`, until all of them have been silent for one step."""
    known = {each for _, ids in _events(nearest) for each in ids}
    scratch, added = folder.with_name(".beyond"), 0
    for stretch in steps if known else ():
        shutil.rmtree(scratch, ignore_errors=True)
        read(scratch, stretch)
        beyond = [window for group in scratch.glob("*/") for window in windows(group)]
        # Only some records of a trace name its session, so the traces are found first.
        found = {each for _, ids in _events(beyond) if ids & known for each in ids}
        if not found:
            break
        known |= found
        added += write_window(folder, stretch, ([line] for line, ids in _events(beyond) if ids & known))
    shutil.rmtree(scratch, ignore_errors=True)
    return added


def _events(files: Sequence[Window]) -> Iterator[tuple[bytes, set[str]]]:
    """Each line that is telemetry, with the ids of its trace and its session."""
    for line in (line for window in files for line in window.lines()):
        try:
            record = orjson.loads(line.partition(b" ")[2])
            attributes = record.get("attributes") or {}
            ids = (record.get("traceId"), attributes.get("session.id"), attributes.get("gen_ai.conversation.id"))
        except orjson.JSONDecodeError, AttributeError:
            continue
        # Logs written outside any trace have an id of zeros.
        yield line, {str(each) for each in ids if each and each != "0" * 32}
