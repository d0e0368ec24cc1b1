"""Parquet, in whatever shape its owner's Glue table gave it."""

from collections.abc import Iterable, Iterator
from typing import IO

import duckdb
import orjson
import polars as pl
import pyarrow as pa

from tracegrade.archives.ledger import MESSAGE_COLUMNS, RECORD, Ledger, as_text
from tracegrade.archives.limits import MAX_RECORD_BYTES, MIB, NOT_TEXT, TOO_LONG
from tracegrade.archives.queries import Queries
from tracegrade.archives.streams import Inflater
from tracegrade.store import literal

PARQUET = b"PAR1"
_BATCH_BYTES = 10 * MIB
_MOST_ROWS = 512  # Dictionary encoding hides how large rows are, so a batch is small whatever the file says.


class ParquetReader:
    """Collects rows from files of the same schema, and turns them into entries a batch at a time."""

    def __init__(self, ledger: Ledger, queries: Queries) -> None:
        self._ledger, self._queries = ledger, queries
        self._held: list[tuple[int, int, pa.RecordBatch]] = []  # File, first row's number, rows.
        self._size = 0

    def read(self, file: int, source: IO[bytes], inflater: Inflater) -> Iterator[pl.DataFrame]:
        from pyarrow import parquet

        account = self._ledger.accounts[file]
        try:
            table = parquet.ParquetFile(source, buffer_size=MIB, pre_buffer=False, page_checksum_verification=True)
        except pa.ArrowException, OSError, UnicodeDecodeError:
            account.damaged("the Parquet footer is missing or corrupt, so none of the file can be read")
            return
        group_start = 1
        for index in range(table.num_row_groups):
            group, row = table.metadata.row_group(index), group_start
            group_start += group.num_rows
            if not inflater.admits(group.total_byte_size):
                return
            if group.num_rows and group.total_byte_size // group.num_rows > MAX_RECORD_BYTES:
                account.damaged(f"from row {row:,}, {TOO_LONG}")
                continue
            count = max(1, min(_MOST_ROWS, _BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)))
            try:
                for batch in table.iter_batches(count, row_groups=[index], use_threads=False):
                    batch.validate(full=True)
                    if self._size >= _BATCH_BYTES or (self._held and self._held[0][2].schema != batch.schema):
                        yield from self.flush()
                    self._held.append((file, row, batch))
                    self._size += batch.get_total_buffer_size()
                    row += batch.num_rows
            except MemoryError:  # Arrow's is an ArrowException too, and is no fault of the file.
                raise
            except pa.ArrowException, OSError:
                account.damaged(f"the Parquet data is corrupt from row {row:,}")

    def flush(self) -> Iterator[pl.DataFrame]:
        held, self._held, self._size = self._held, [], 0
        if not held:
            return
        spans = [(file, row, row + batch.num_rows) for file, row, batch in held]
        places = (
            pl.DataFrame(spans, {"file": pl.Int32, "start": pl.Int64, "end": pl.Int64}, orient="row")
            .select("file", position=pl.int_ranges("start", "end"))
            .explode("position")
        )
        table = pa.Table.from_batches([batch for _, _, batch in held])
        try:
            entries = self._entries(table, places)
        except (duckdb.DataError, duckdb.ProgrammingError, duckdb.NotSupportedError, pa.ArrowInvalid) as error:
            for file, _, _ in held:
                self._ledger.accounts[file].damaged(f"its columns cannot be read: {str(error).splitlines()[0]}")
            return
        yield entries

    def _entries(self, table: pa.Table, places: pl.DataFrame) -> pl.DataFrame:
        columns = {name.lower(): column for name, column in zip(table.column_names, table.columns, strict=True)}
        is_span = any(name.replace("_", "").endswith(("starttime", "unixnano")) for name in columns)
        message = next((columns[name] for name in MESSAGE_COLUMNS if name in columns), None)
        if message is not None and not is_span and not pa.types.is_nested(message.type):
            rows = places.with_columns(record=as_text(message.cast(pa.large_binary()).fill_null(b"-")))
            self._ledger.reject(rows.filter(RECORD.is_null()), NOT_TEXT)
            return rows.drop_nulls()
        arrays = list(map(_plain, table.column_names, table.columns, strict=True))
        table = pa.table(arrays, table.column_names).combine_chunks()
        as_json = _json_object((f"#{number}", field) for number, field in enumerate(table.schema, 1))
        return places.hstack(self._queries.select(f"select {as_json} as record from entries", table))


def _json_object(fields: Iterable[tuple[str, pa.Field]]) -> str:
    """SQL for an object of these values, less the nulls: a struct has a field for every key of the whole table."""
    members = []
    for value, field in fields:
        encoded = f"to_json({value})::varchar"
        if pa.types.is_struct(field.type):
            inner = ((f"struct_extract_at({value}, {number})", each) for number, each in enumerate(field.type, 1))
            encoded = f"case when {value} is not null then {_json_object(inner)} end"
        members.append(f"{literal(orjson.dumps(field.name).decode() + ':')} || {encoded}")
    return f"'{{' || concat_ws(',', {', '.join(members)}) || '}}'"


def _plain(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """A column in a type that JSON holds exactly: times as nanoseconds, binary ids as hex, other bytes as text."""
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("ns", column.type.tz)).cast(pa.int64())
    if "binary" not in str(column.type) or pa.types.is_nested(column.type):
        return column
    values = pl.Series(column)
    id_size = 16 if "trace" in name.lower() else 8
    is_id = name.lower().endswith("id") and values.bin.size().is_in([0, id_size]).all()
    return (values.bin.encode("hex") if is_id else as_text(values.to_arrow())).to_arrow()
