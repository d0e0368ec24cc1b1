"""One batch of files as Parquet: the raw records, their typed fields, an index of traces, and each file's account."""

from collections import deque
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain, count, islice
from pathlib import Path

import duckdb
import orjson
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from tracegrade.archives import FileAccount
from tracegrade.archives.ledger import ENTRY
from tracegrade.archives.model import PLACES_KEPT
from tracegrade.archives.unwrap import unwrap
from tracegrade.reconstruct.staging import PARTS_PER_FIELDS_FILE, Batch
from tracegrade.reconstruct.workspace import hand_in
from tracegrade.store import Database, literal, read_sql
from tracegrade.store.database import ArrowRows, scan

# DuckDB parses all the records of a vector before it reads any, so smaller ones stay in the processor's cache.
ROWS_PARSED_TOGETHER = 512
Part = tuple[Path, pa.Table]
_NO_RECORDS = pl.DataFrame(schema=ENTRY)


def stage_batch(batch: Batch) -> None:
    accounts = [FileAccount() for _ in batch.files]
    with batch.workplace.opened(batch.threads) as (work, db):
        (folder := work / "batch").mkdir()
        parts = _stored_parts(unwrap(batch.files, accounts), batch.first_id, folder)
        for number in count():
            if (first := next(parts, None)) is None:
                break
            _write_fields(db, first, islice(parts, PARTS_PER_FIELDS_FILE - 1), folder / f"fields-{number}.parquet")
        db.execute(f"create temp view fields as {scan(sorted(folder.glob('fields-*.parquet')))}")
        db.set_variables(batch=batch.name)
        db.execute(f"copy ({read_sql('stage/trace_index')}) to {literal(folder / 'traces.parquet')}")
        (folder / "files.json").write_bytes(orjson.dumps(_accounts_by_identity(batch, accounts, db)))
        hand_in(folder, batch.workplace.store / "staged" / batch.name)


def _stored_parts(frames: Iterator[pl.DataFrame], first_id: int, folder: Path) -> Iterator[Part]:
    """Number each frame's records and write them down on their way. There is always at least one part."""
    next_id = first_id
    for part, frame in enumerate(chain([next(frames, _NO_RECORDS)], frames)):
        numbered = pl.DataFrame(
            {
                "file_id": frame["file"].cast(pl.Int64) + first_id,
                "position": frame["position"],
                "record_id": pl.int_range(next_id, next_id + len(frame), dtype=pl.Int64, eager=True),
                "record": frame["record"],
                "digest": frame["record"].hash(),
                "part": pl.repeat(part, len(frame), dtype=pl.Int32, eager=True),
            }
        )
        next_id += len(frame)
        table = numbered.to_arrow(compat_level=pl.CompatLevel.newest())
        pq.write_table(
            table,
            path := folder / f"records-{part}.parquet",
            compression="zstd",
            compression_level=1,
            use_dictionary=False,
            write_statistics=["record_id"],
            store_schema=False,
            row_group_size=ROWS_PARSED_TOGETHER,
        )
        yield path, table


def _write_fields(db: Database, first: Part, rest: Iterator[Part], path: Path) -> None:
    """Several parts stream through one statement, since planning it costs as much as parsing ten megabytes."""
    stored: list[Path] = []
    failures: list[Exception] = []

    def rows() -> Iterator[pa.RecordBatch]:
        try:
            for part_path, part in chain([first], rest):
                stored.append(part_path)
                yield from part.to_batches(ROWS_PARSED_TOGETHER)
        except Exception as error:  # Through Arrow it would arrive as mere text.
            failures.append(error)

    def write(guard: str) -> None:
        db.execute(f"create or replace temp macro guarded(value) as {guard}(value)")
        options = "compression lz4_raw, preserve_order false, row_group_size 16384, write_bloom_filter false"
        db.execute(f"copy ({read_sql('stage/fields')}) to {literal(path)} ({options})")

    batches = rows()
    db.connection.register(
        "chunk", ArrowRows(pa.RecordBatchReader.from_batches(first[1].schema, (row for row in batches)))
    )
    try:
        write(guard="")
    except duckdb.InvalidInputException:  # Broken JSON is rare, and `try` would slow every batch by a tenth.
        deque(batches, maxlen=0)
        db.connection.unregister("chunk")
        db.execute(f"create temp view chunk as {scan(stored)}")
        write(guard="try")
        db.execute("drop view chunk")
    if failures:
        raise failures[0]


def _accounts_by_identity(batch: Batch, accounts: list[FileAccount], db: Database) -> dict[str, dict[str, object]]:
    counted = {row["file_id"]: row for row in db.rows(read_sql("stage/file_counts"))}
    described = {}
    for file_id, (file, account) in enumerate(zip(batch.files, accounts, strict=True), batch.first_id):
        counts = counted.get(file_id, {})
        described[file.identity] = asdict(account) | {
            "file_id": file_id,
            "records": counts.get("records", 0),
            "skipped": account.skipped + counts.get("skipped", 0),
            "rejected": account.rejected + counts.get("rejected", 0),
            "rejected_at": [*account.rejected_at, *(counts.get("rejected_at") or [])][:PLACES_KEPT],
            "runtime_logs": counts.get("runtime_logs", 0),
            "invocation_logs": counts.get("invocation_logs", 0),
        }
    return described
