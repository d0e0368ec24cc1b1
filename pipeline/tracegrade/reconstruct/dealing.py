"""Where a group of slices finds its records: in the staged batches, or in copies dealt out to each group.

Most archives are roughly in order of time, so a group needs few of the staged parts. Where each file spans the whole
night, every group would read every part, and the work would grow with the square of the archive.
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from tracegrade.reconstruct.staging import PARTS_PER_FIELDS_FILE
from tracegrade.reconstruct.workspace import Workplace, hand_in
from tracegrade.store import Database, literal, read_sql
from tracegrade.store.database import scan

# Dealing a part out costs about as much as reading it this many times.
READS_WORTH_DEALING = 5

Part = tuple[str, int]  # A batch, and the number of one of its files of records.


@dataclass(frozen=True)
class RecordFiles:
    fields: tuple[Path, ...]
    records: tuple[Path, ...]

    def attach(self, db: Database) -> None:
        db.execute(f"create temp view staged_fields as {scan(self.fields)}")
        db.execute(f"create temp view staged_records as {scan(self.records)}")


@dataclass(frozen=True)
class Deal:
    batch: str
    files: RecordFiles
    members: Path
    workplace: Workplace


def staged_files(store: Path, parts: Collection[Part]) -> RecordFiles:
    fields = {store / "staged" / batch / f"fields-{part // PARTS_PER_FIELDS_FILE}.parquet" for batch, part in parts}
    records = {store / "staged" / batch / f"records-{part}.parquet" for batch, part in parts}
    return RecordFiles(tuple(sorted(fields)), tuple(sorted(records)))


def dealt_files(scratch: Path, parts: Collection[Part], group: int) -> RecordFiles:
    folders = sorted({scratch / f"dealt-{batch}" / f"slice_group={group}" for batch, _ in parts})
    paths = tuple(path for folder in folders for path in sorted(folder.iterdir()))
    return RecordFiles(paths, paths)


def deal(task: Deal) -> None:
    with task.workplace.opened() as (work, db):
        task.files.attach(db)
        db.execute(f"create temp view members as {scan([task.members])} where batch = {literal(task.batch)}")
        options = "format parquet, partition_by slice_group, compression zstd, compression_level 1, row_group_size 2048"
        db.execute(f"copy ({read_sql('stage/dealt_records')}) to {literal(work / 'dealt')} ({options})")
        hand_in(work / "dealt", task.workplace.scratch / f"dealt-{task.batch}")
