"""One batch of files as Parquet: the raw records, their typed fields, an index of traces, and each file's account."""

from collections import deque
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import orjson
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tracegrade.archives import FileAccount
from tracegrade.archives.ledger import ENTRY
from tracegrade.archives.model import PLACES_KEPT
from tracegrade.archives.unwrap import unwrap
from tracegrade.reconstruct.staging import PARTS_PER_FIELDS_FILE, Batch
from tracegrade.reconstruct.workspace import hand_in
from tracegrade.store import Database, literal, read_sql
from tracegrade.store.database import ArrowRows, scan

# DuckDB parses all the records of a vector before it reads any, so smaller ones stay in the processor's cache.
BYTES_PARSED_TOGETHER = 3 * 2**19
ROW_GROUP_BYTES = 3 * 2**20  # Rebuilding pays for each one, and reads less than half of it.
_STORED_COLUMNS = ["record_id", "record"]
_FIELDS_OPTIONS = (
    "compression lz4_raw, preserve_order false, row_group_size 16384, dictionary_size_limit 256, "
    "write_bloom_filter false, parquet_version v2"
)


class Part(NamedTuple):
    number: int
    path: Path
    rows: pa.Table


def stage_batch(batch: Batch) -> None:
    accounts = [FileAccount() for _ in batch.files]
    with batch.workplace.opened(batch.batch_count) as (work, db):
        (folder := work / "batch").mkdir()
        parts = _parts(unwrap(batch.files, accounts), batch.first_id, folder)
        for number, some in groupby(parts, key=lambda part: part.number // PARTS_PER_FIELDS_FILE):
            _write_fields(db, some, folder / f"fields-{number}.parquet")
        db.execute(f"create temp view fields as {scan(sorted(folder.glob('fields-*.parquet')))}")
        db.set_variables(batch=batch.name)
        db.execute(f"copy ({read_sql('stage/trace_index')}) to {literal(folder / 'traces.parquet')}")
        (folder / "files.json").write_bytes(orjson.dumps(_accounts_by_identity(batch, accounts, db)))
        hand_in(folder, batch.workplace.store / "staged" / batch.name)


def _parts(frames: Iterator[pl.DataFrame], first_id: int, folder: Path) -> Iterator[Part]:
    """A part for each frame. There is always at least one."""
    next_id = first_id
    for number, frame in enumerate(frames):
        yield Part(number, folder / f"records-{number}.parquet", _numbered(frame, number, first_id, next_id))
        next_id += len(frame)
    if next_id == first_id:
        yield Part(0, folder / "records-0.parquet", _no_rows())


def _no_rows() -> pa.Table:
    return _numbered(pl.DataFrame(schema=ENTRY), 0, 0, 0)


def _numbered(frame: pl.DataFrame, part: int, first_file_id: int, first_record_id: int) -> pa.Table:
    records = frame["record"]
    sizes = records.str.len_bytes().cast(pl.Int64)
    rows = pl.DataFrame(
        {
            "record": records,
            "bytes": sizes,
            "digest": records.hash(),
            "file_id": frame["file"].cast(pl.Int64) + first_file_id,
            "position": frame["position"],
            "part": np.full(len(frame), part, np.int32),
        }
    )[_alike_together(records, sizes)]
    record_ids = pl.Series("record_id", np.arange(len(frame)) + first_record_id)
    return rows.hstack([record_ids]).to_arrow(compat_level=pl.CompatLevel.newest())


def _alike_together(records: pl.Series, sizes: pl.Series) -> NDArray[np.intp]:
    """An order by length of header, which records of one kind share.

    Side by side they compress better, parse faster, and fill whole row groups that rebuilding can skip.
    """
    headers = records.str.find("UnixNano", literal=True).fill_null(0)
    return np.lexsort([sizes.to_numpy(), headers.to_numpy()])


def _stored(part: Part) -> Iterator[pa.Table]:
    """Write the records down on their way, so that each is still in the processor's cache when it is parsed."""
    with pq.ParquetWriter(
        part.path,
        part.rows.select(_STORED_COLUMNS).schema,
        compression={"record": "zstd"},
        compression_level={"record": 1},
        column_encoding={"record_id": "DELTA_BINARY_PACKED"},
        use_dictionary=False,
        write_statistics=["record_id"],
        store_schema=False,
        memory_pool=pa.system_memory_pool(),  # Arrow's own keeps giving back the pages that it needs next.
    ) as writer:
        for rows in _pieces(part.rows, ROW_GROUP_BYTES):
            writer.write_table(rows.select(_STORED_COLUMNS))
            yield rows


def _read_back(part: Part) -> pa.Table:
    with pq.ParquetFile(part.path) as file:
        records = file.read(["record"])["record"].cast(pa.string_view())
    return part.rows.add_column(0, "record", records)


def _pieces(rows: pa.Table, size: int) -> Iterator[pa.Table]:
    """Even pieces of about this size. A sliver would cost as much to set up as a whole one."""
    bytes_so_far = pl.Series(ArrowRows(rows["bytes"])).to_numpy().cumsum()  # Arrow's `to_numpy` would import pandas.
    total = int(bytes_so_far[-1]) if len(rows) else 0
    count = max(1, round(total / size))
    ends = bytes_so_far.searchsorted([total * piece // count for piece in range(1, count)]).tolist()
    for start, end in pairwise(sorted({0, *ends, len(rows)})):
        yield rows.slice(start, end - start)


def _write_fields(db: Database, parts: Iterator[Part], path: Path) -> None:
    """Several parts stream through one statement, since planning it costs as much as parsing ten megabytes."""
    passed: list[Part] = []  # Without their records, which are on disk.
    failures: list[Exception] = []

    def fresh() -> Iterator[pa.Table]:
        try:
            for part in parts:
                passed.append(part._replace(rows=part.rows.drop_columns("record")))
                yield from _stored(part)
        except Exception as error:  # Through Arrow it would arrive as mere text.
            failures.append(error)

    def write(tables: Iterator[pa.Table], guard: str) -> None:
        pieces = (piece for table in tables for piece in _pieces(table, BYTES_PARSED_TOGETHER))
        batches = (rows for piece in pieces for rows in piece.to_batches())
        db.connection.register("chunk", ArrowRows(pa.RecordBatchReader.from_batches(_no_rows().schema, batches)))
        db.execute(f"create or replace temp macro guarded(value) as {guard}(value)")
        db.execute(f"copy ({read_sql('stage/fields')}) to {literal(path)} ({_FIELDS_OPTIONS})")

    try:
        write(tables := fresh(), guard="")
    except duckdb.InvalidInputException:  # Broken JSON is rare, and `try` would slow every batch by a tenth.
        deque(tables, maxlen=0)
        if not failures:
            write(map(_read_back, passed), guard="try")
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
