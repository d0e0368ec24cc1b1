"""One batch of files as Parquet: the raw records, their typed fields, an index of traces, and each file's account."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import orjson
import polars as pl

from tracegrade.archives import FileAccount
from tracegrade.archives.model import PLACES_KEPT
from tracegrade.archives.unwrap import unwrap
from tracegrade.archives.wrappers import HALF_A_PAIR
from tracegrade.reconstruct.staging import Batch
from tracegrade.reconstruct.workspace import hand_in
from tracegrade.store import Database, literal, read_sql
from tracegrade.store.database import ArrowRows, scan

_NO_RECORDS = pl.DataFrame(schema={"file": pl.Int32, "position": pl.Int64, "record": pl.String})


def stage_batch(batch: Batch) -> None:
    accounts = [FileAccount() for _ in batch.files]
    with batch.workplace.opened() as (work, db):
        (folder := work / "batch").mkdir()
        db.define(["hex_id", "plausible_ns"])
        with ThreadPoolExecutor(batch.threads) as pool:
            pending: deque[Future[None]] = deque()
            next_id = batch.first_id
            for part, frame in enumerate(unwrap(batch.files, accounts)):
                chunk = _numbered(frame, batch.first_id, next_id)
                next_id += len(frame)
                pending.append(pool.submit(_write_part, chunk, part, folder, db))
                if len(pending) == batch.threads:
                    pending.popleft().result()
            for future in pending:
                future.result()
        if next_id == batch.first_id:
            _write_part(_numbered(_NO_RECORDS, 0, 0), 0, folder, db)
        db.execute(f"create view fields as {scan(sorted(folder.glob('fields-*.parquet')))}")
        db.set_variables(batch=batch.name)
        db.execute(f"copy ({read_sql('stage/trace_index')}) to {literal(folder / 'traces.parquet')}")
        (folder / "files.json").write_bytes(orjson.dumps(_accounts_by_identity(batch, accounts, db)))
        hand_in(folder, batch.workplace.store / "staged" / batch.name)


def _numbered(frame: pl.DataFrame, first_file_id: int, first_record_id: int) -> pl.DataFrame:
    return frame.with_columns(
        file_id=pl.col("file").cast(pl.Int64) + first_file_id,
        record_id=pl.int_range(first_record_id, first_record_id + len(frame), dtype=pl.Int64),
    )


def _write_part(chunk: pl.DataFrame, part: int, folder: Path, db: Database) -> None:
    with db.connection.cursor() as cursor:

        def read_fields(records: pl.DataFrame) -> list[int]:
            cursor.register("chunk", ArrowRows(records))
            cursor.execute(f"create or replace temp table fields as {read_sql('stage/fields')}")
            return [
                found for (found,) in cursor.execute("select record_id from fields where kind = 'broken'").fetchall()
            ]

        if broken := read_fields(chunk):
            record = pl.col("record")
            mendable = pl.col("record_id").is_in(broken) & record.str.contains(r"\\u[dD][89a-fA-F]")
            if chunk.select(mendable.any()).item():
                chunk = chunk.with_columns(
                    pl.when(mendable).then(record.str.replace_all(HALF_A_PAIR, "$1")).otherwise(record)
                )
                read_fields(chunk)
        cursor.execute(f"copy (select *, {part} as part from fields) to {literal(folder / f'fields-{part}.parquet')}")
    chunk.select("record_id", "record").write_parquet(
        folder / f"records-{part}.parquet", compression="zstd", compression_level=1, statistics=False
    )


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
