"""Ad hoc SQL on the store."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from tracegrade.api.stores import StoreOptions, open_store
from tracegrade.store import Run, Store
from tracegrade.store.querying import answered

if TYPE_CHECKING:
    import polars as pl


def sql(query: str, *, run: str | Sequence[str] | None = None, **options: Unpack[StoreOptions]) -> "pl.DataFrame":
    """Run SQL, or a named query, on the store.

    Tables span all runs, or those named by `run`. The schema `latest` holds the newest of them.
    """
    store = open_store(**options)
    return frame(store, store.chosen([run] if isinstance(run, str) else run or ()), query)


def frame(store: Store, runs: Sequence[Run], query: str) -> "pl.DataFrame":
    import polars as pl

    with answered(store, runs, query) as (_, result):
        if result is None:
            return pl.DataFrame()
        found: pl.DataFrame = result.pl()
        # `sum` gives 128-bit integers, which arrive as decimals of no places, and dividing those would round.
        wide = [name for name, kind in zip(found.columns, result.types, strict=True) if kind.id == "hugeint"]
    return found.cast(dict.fromkeys(wide, pl.Int128))
