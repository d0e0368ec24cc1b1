"""Run the queries of sql/unwrap/ over frames of entries."""

import tempfile
from functools import cached_property
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa

from tracegrade.archives.ledger import Ledger
from tracegrade.archives.limits import MIB
from tracegrade.store.database import ArrowRows
from tracegrade.store.resources import open_duckdb
from tracegrade.store.schema import read_sql

# DuckDB takes 2,048 rows through a step at once, whatever their size. A piece this small stays in the processor's
# cache, and reuses the memory of the piece before.
_PIECE_BYTES = MIB


class Queries:
    """One thread's DuckDB, opened only if some entry needs it."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        # It sees one batch at a time, so nothing spills.
        connection = open_duckdb(Path(tempfile.gettempdir()), threads=1)
        connection.execute("set arrow_large_buffer_size = true")
        connection.execute(read_sql("unwrap/macros"))
        return connection

    def run(self, name: str, entries: pl.DataFrame) -> pl.DataFrame:
        """If DuckDB refuses some entry, find it by halving and reject it alone."""
        query = read_sql(f"unwrap/{name}")
        try:
            # Opening large wrappers in pieces takes more memory, not less.
            return self.select(query, entries, in_pieces=name != "inner_entries")
        except (duckdb.DataError, duckdb.InvalidInputException) as error:
            if entries.height == 1:
                self._ledger.reject(entries, str(error).splitlines()[0][:100])
                return self.select(query, entries.clear())
        half = entries.height // 2
        return pl.concat([self.run(name, entries.head(half)), self.run(name, entries.tail(-half))])

    def select(self, query: str, entries: pl.DataFrame | pa.Table, *, in_pieces: bool = True) -> pl.DataFrame:
        self._connection.register("entries", ArrowRows(_in_pieces(entries) if in_pieces else entries))
        return pl.DataFrame(self._connection.sql(query).to_arrow_table())

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()


def _in_pieces(entries: pl.DataFrame | pa.Table) -> pa.Table:
    table = pa.RecordBatchReader.from_stream(entries).read_all()  # `pa.table` would import pandas.
    size = entries.estimated_size() if isinstance(entries, pl.DataFrame) else entries.nbytes
    rows = max(1, table.num_rows * _PIECE_BYTES // max(1, size))
    return pa.Table.from_batches(table.to_batches(rows), table.schema)
