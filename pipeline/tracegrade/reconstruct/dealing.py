"""Where a group of slices finds its records: in the staged batches, or in copies dealt out to each group.

Most archives are roughly in order of time, so a group needs few of the staged parts. Where each file spans the whole
night, every group would read every part, and the work would grow with the square of the archive.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import batched, groupby
from operator import itemgetter
from pathlib import Path

from tracegrade.reconstruct.engines import Engine
from tracegrade.reconstruct.staging import PARTS_PER_FIELDS_FILE
from tracegrade.reconstruct.workspace import Workplace, hand_in
from tracegrade.store import Database
from tracegrade.store.database import OVERSTATED_ROWS, scan

# Dealing a part out costs about as much as reading it this many times.
READS_WORTH_DEALING = 5
_MEMORY_PER_PART = 128 * 2**20

Part = tuple[str, int]  # A batch, and the number of one of its files of records.


@dataclass(frozen=True)
class RecordFiles:
    fields: tuple[Path, ...]
    records: tuple[Path, ...]

    def attach(self, db: Database) -> None:
        for kind, paths in (("fields", self.fields), ("records", self.records)):
            db.execute(f"create temp view staged_{kind} as {scan(paths, rows=OVERSTATED_ROWS[kind])}")


@dataclass(frozen=True)
class Deal:
    """Some parts of one batch. `members` is a Parquet file of sql/plan/members.sql."""

    parts: tuple[Part, ...]
    members: Path
    workplace: Workplace

    @property
    def folder(self) -> Path:
        return self.workplace.scratch / "dealt-{}-{}".format(*self.parts[0])


def staged_files(store: Path, parts: Collection[Part]) -> RecordFiles:
    fields = {store / "staged" / batch / f"fields-{part // PARTS_PER_FIELDS_FILE}.parquet" for batch, part in parts}
    records = {store / "staged" / batch / f"records-{part}.parquet" for batch, part in parts}
    return RecordFiles(tuple(sorted(fields)), tuple(sorted(records)))


def dealt_files(parts: Collection[Part], members: Path, workplace: Workplace, engine: Engine) -> dict[int, RecordFiles]:
    """Deal the parts out, and return each group's files by its number."""
    at_once, deals = max(1, workplace.memory // _MEMORY_PER_PART), []
    for _, of_batch in groupby(sorted(parts), key=itemgetter(0)):
        deals += [Deal(some, members, workplace) for some in batched(of_batch, at_once, strict=False)]
    by_group = defaultdict(list)
    for done in engine.each(deal, deals):
        for path in done.folder.iterdir():
            by_group[int(path.stem)].append(path)
    return {group: RecordFiles(*[tuple(sorted(paths))] * 2) for group, paths in by_group.items()}


def deal(task: Deal) -> None:
    """In Polars, which splits a frame without copying its text."""
    import polars as pl

    def read(paths: Sequence[Path]) -> pl.LazyFrame:
        return pl.scan_parquet(list(paths), glob=False, hive_partitioning=False)

    files = staged_files(task.workplace.store, task.parts)
    members = read([task.members]).filter(batch=task.parts[0][0]).select("trace_key", "file_id", "slice_group")
    fields = read(files.fields).join(members, on=["trace_key", "file_id"])
    records = read(files.records).select("record_id", "record").join(fields, on="record_id").collect()
    with task.workplace.opened(task.workplace.workers_per_process) as (work, _):
        (folder := work / "dealt").mkdir()
        for (group,), own in records.partition_by("slice_group", as_dict=True).items():
            own.write_parquet(folder / f"{group}.parquet", compression_level=1, statistics=False, row_group_size=2048)
        hand_in(folder, task.folder)
