"""Ad hoc SQL on the store."""

from __future__ import annotations  # Or `inspect.signature` would fail on names that are imported for typing.

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from duckdb import DuckDBPyRelation, SQLExpression

from tracegrade.api.stores import StoreOptions, open_store
from tracegrade.store import Run, Store
from tracegrade.store.querying import answered

if TYPE_CHECKING:
    import polars as pl


def sql(query: str, *, run: str | Sequence[str] | None = None, **options: Unpack[StoreOptions]) -> pl.DataFrame:
    """Run SQL, or a named query, on the store.

    Tables span all runs, or those named by `run`. The schema `latest` holds the newest of them.
    """
    store = open_store(**options)
    return frame(store, store.chosen([run] if isinstance(run, str) else run or ()), query)


def frame(store: Store, runs: Sequence[Run], query: str) -> pl.DataFrame:
    import polars as pl

    with answered(store, runs, query) as (_, result):
        if result is None:
            return pl.DataFrame()
        kinds = [kind.id for kind in result.types]
        found: pl.DataFrame = (_in_microseconds(result) if "interval" in kinds else result).pl()
    # `sum` gives 128-bit integers, which arrive as decimals of no places, and dividing those would round.
    casts = {"hugeint": pl.Int128(), "interval": pl.Duration("us")}
    return found.cast({name: casts[kind] for name, kind in zip(found.columns, kinds, strict=True) if kind in casts})


def _in_microseconds(result: DuckDBPyRelation) -> DuckDBPyRelation:
    """Polars cannot read an interval, which is what subtracting two times gives."""
    columns = [
        SQLExpression(f"epoch_us(#{place})" if kind.id == "interval" else f"#{place}").alias(name)
        for place, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1)
    ]
    return result.project(*columns)
