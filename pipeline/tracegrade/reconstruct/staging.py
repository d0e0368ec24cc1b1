"""Each input file is read once, into a batch under staged/ that every later run shares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from tracegrade.archives import InputFile
from tracegrade.meanwhile import meanwhile
from tracegrade.progress import Progress
from tracegrade.reconstruct.engines import Engine
from tracegrade.reconstruct.versions import digest, staging_version
from tracegrade.reconstruct.workspace import Workplace

# As stored. Telemetry inflates about eightfold.
SMALLEST_BATCH_BYTES, LARGEST_BATCH_BYTES = 2 * 2**20, 48 * 2**20
MOST_FILES_IN_BATCH = 2500
PARTS_PER_FIELDS_FILE = 12


@dataclass(frozen=True)
class Batch:
    files: tuple[InputFile, ...]
    workplace: Workplace
    batch_count: int

    @property
    def name(self) -> str:
        return f"{staging_version()[:8]}-{digest(staging_version(), *(file.identity for file in self.files))}"

    @property
    def first_id(self) -> int:
        """Files and records are numbered from here, which keeps their ids apart from those of other batches."""
        return int(self.name[-15:], 16)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


@dataclass(frozen=True)
class StagedFile:
    batch: str
    file_id: int
    account: dict[str, Any]


def stage(files: Sequence[InputFile], workplace: Workplace, engine: Engine, progress: Progress) -> list[StagedFile]:
    """Where each file's records are, after reading those that the store has not seen."""
    wanted = {file.identity: file for file in files}
    staged = _find(sorted(workplace.store.glob(f"staged/{staging_version()[:8]}-*")), wanted)
    if new := [file for identity, file in wanted.items() if identity not in staged]:
        with meanwhile(workplace.prepare):  # Importing keeps only one core busy.
            import pyarrow as pa

            from tracegrade.reconstruct.stage_batch import stage_batch

        groups = list(_grouped(new, engine.workers))
        batches = [Batch(group, workplace, len(groups)) for group in groups]
        with progress.task("Reading", total=sum(batch.size for batch in batches)) as advance:
            for batch in engine.each(stage_batch, sorted(batches, key=lambda batch: -batch.size)):
                advance(batch.size)
        pa.default_memory_pool().release_unused()  # Building does not use it.
        staged |= _find([workplace.store / "staged" / batch.name for batch in batches], wanted)
    return [staged[file.identity] for file in files]


def _find(folders: Sequence[Path], wanted: dict[str, InputFile]) -> dict[str, StagedFile]:
    return {
        identity: StagedFile(folder.name, account.pop("file_id"), account)
        for folder in folders
        for identity, account in orjson.loads((folder / "files.json").read_bytes()).items()
        if identity in wanted
    }


def _grouped(files: Sequence[InputFile], workers: int) -> Iterator[tuple[InputFile, ...]]:
    """Neighbours stay together, since they tend to be close in time.

    Each batch has a fixed cost, so they start large. They shrink towards the end, so that workers finish together.
    """
    left = sum(file.size for file in files)
    group: list[InputFile] = []
    size = 0
    for file in files:
        limit = min(max(left / (1.25 * workers), SMALLEST_BATCH_BYTES), LARGEST_BATCH_BYTES)
        if group and (size + file.size > limit or len(group) == MOST_FILES_IN_BATCH):
            yield tuple(group)
            group, size, left = [], 0, left - size
        group.append(file)
        size += file.size
    yield tuple(group)
