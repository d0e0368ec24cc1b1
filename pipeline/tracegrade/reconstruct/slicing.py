"""Traces are rebuilt in slices under built/. A slice's key names all that it depends on, so runs share slices."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import accumulate
from math import ceil
from pathlib import Path
from typing import Any

from tracegrade.progress import Progress
from tracegrade.reconstruct.dealing import READS_WORTH_DEALING, RecordFiles, dealt_files, staged_files
from tracegrade.reconstruct.engines import Engine
from tracegrade.reconstruct.staging import StagedFile
from tracegrade.reconstruct.versions import digest, rules_version
from tracegrade.reconstruct.window import Window, nanoseconds
from tracegrade.reconstruct.workspace import Workplace
from tracegrade.store import Database, literal, read_sql
from tracegrade.store.database import scan

SLICE_BYTES = 64 * 2**20
# Content is parsed as it streams by, so building holds less than the records' size. Large ones count several times.
RECORD_BYTES_PER_BYTE_OF_MEMORY = 0.75

Slice = dict[str, Any]  # A row of sql/plan/slices.sql, and its key.


@dataclass(frozen=True)
class SliceGroup:
    """Slices that are built together. `members` is a Parquet file of all groups' traces: see its SQL."""

    number: int
    group_count: int
    keys: tuple[str, ...]
    size: int
    members: Path
    files: RecordFiles
    scopes: tuple[str, ...]
    workplace: Workplace


def build(
    db: Database,
    files: Sequence[StagedFile],
    window: Window,
    scopes: Sequence[str],
    workplace: Workplace,
    engine: Engine,
    progress: Progress,
) -> list[str]:
    """The keys of the slices that hold the files' traces, after building those that the store lacks."""
    slices = _plan(db, files, window, workplace.store) if files else []
    depends_on = (rules_version(), version("genai-prices"), sorted(set(scopes)))
    for each in slices:
        each["key"] = digest(depends_on, each["membership"])
    if stale := [each for each in slices if not (workplace.store / "built" / each["key"]).exists()]:
        from tracegrade.reconstruct.build_slices import build_slices

        limit = workplace.memory * RECORD_BYTES_PER_BYTE_OF_MEMORY
        with progress.task("Rebuilding sessions", total=sum(each["bytes"] for each in stale)) as advance:
            groups = _groups(db, _shared_out(stale, engine.workers, limit), scopes, workplace, engine)
            for group in engine.each(build_slices, groups):
                advance(group.size)
    db.execute("drop table if exists placed_traces; drop table if exists members")
    return [each["key"] for each in slices]


def _plan(db: Database, files: Sequence[StagedFile], window: Window, store: Path) -> list[Slice]:
    batches = sorted({file.batch for file in files})
    indexes = scan([store / "staged" / batch / "traces.parquet" for batch in batches])
    db.execute(f"create temp view trace_index as {indexes}")
    db.set_variables(
        file_ids=[file.file_id for file in files],
        read_from_ns=nanoseconds(window.read_from),
        trace_until_ns=nanoseconds(window.trace_until),
    )
    db.execute(read_sql("plan/placed_traces"))
    cells = db.execute("select cell, sum(bytes)::bigint from placed_traces group by cell order by cell").fetchall()
    starts = list(
        _slice_starts([cell for cell, _ in cells], [0, *accumulate(size for _, size in cells)], 0, len(cells))
    )
    db.set_variables(slice_starts=starts)
    return db.rows(read_sql("plan/slices"))


def _slice_starts(cells: list[int], bytes_before: list[int], first: int, end: int) -> Iterator[int]:
    """Halve the range of cells until each piece is small enough. New traces then change only the piece they fall in."""
    if first == end:
        return
    if end - first == 1 or bytes_before[end] - bytes_before[first] <= SLICE_BYTES:
        yield cells[first]
        return
    bit = (cells[first] ^ cells[end - 1]).bit_length() - 1
    middle = bisect_left(cells, cells[end - 1] >> bit << bit, first, end)
    yield from _slice_starts(cells, bytes_before, first, middle)
    yield from _slice_starts(cells, bytes_before, middle, end)


def _shared_out(slices: list[Slice], workers: int, limit: float) -> list[list[Slice]]:
    """Runs of neighbours, even in size, as few as fit in memory and keep every worker busy."""
    total = sum(each["bytes"] for each in slices)
    count = workers * ceil(total / limit / workers)
    groups: dict[int, list[Slice]] = {}
    for each, end in zip(slices, accumulate(each["bytes"] for each in slices), strict=True):
        groups.setdefault(int((end - each["bytes"] / 2) * count / total), []).append(each)
    return list(groups.values())


def _groups(
    db: Database, shares: list[list[Slice]], scopes: Sequence[str], workplace: Workplace, engine: Engine
) -> list[SliceGroup]:
    db.set_variables(
        slices=[
            {"slice_group": number} | {name: each[name] for name in ("key", "first_cell", "last_cell")}
            for number, share in enumerate(shares)
            for each in share
        ]
    )
    db.execute(read_sql("plan/members"))
    parts = [{(part["batch"], part["part"]) for each in share for part in each["parts"]} for share in shares]
    all_parts = set().union(*parts)
    if sum(map(len, parts)) > READS_WORTH_DEALING * len(all_parts):
        files = dealt_files(all_parts, _members_file(db, workplace, order="batch"), workplace, engine)
    else:
        files = {number: staged_files(workplace.store, own) for number, own in enumerate(parts)}
    members = _members_file(db, workplace, order="slice_group")
    return [
        SliceGroup(
            number=number,
            group_count=len(shares),
            keys=tuple(each["key"] for each in share),
            size=sum(each["bytes"] for each in share),
            members=members,
            files=files[number],
            scopes=tuple(scopes),
            workplace=workplace,
        )
        for number, share in enumerate(shares)
    ]


def _members_file(db: Database, workplace: Workplace, order: str) -> Path:
    """In this order, a step that filters on the column reads only its own rows."""
    path = workplace.scratch / f"members-by-{order}.parquet"
    db.execute(f"copy (from members order by {order}) to {literal(path)}")
    return path
