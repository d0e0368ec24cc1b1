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
        return pl.DataFrame() if result is None else result.pl()
