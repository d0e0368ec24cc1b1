"""Give each record the resource and scope that its container states once, in bounded memory."""

from collections.abc import Iterator

import polars as pl

from tracegrade.archives.ledger import RECORD, Ledger
from tracegrade.archives.limits import MIB, TOO_REPEATED, is_too_repeated

_BATCH_BYTES = 32 * MIB


def with_contexts(rows: pl.DataFrame, ledger: Ledger) -> Iterator[pl.DataFrame]:
    """Batches of the rows that have a `record`, each with a `context`: the JSON members to put before its own.

    A row's `resource` and `scope` hold until a later row states others. Polars repeats a text without copying it, so
    the copies are made only a batch at a time.
    """
    rows = rows.with_columns(
        pl.col("resource", "scope").forward_fill(), sharers=RECORD.count().over(pl.col("resource").cum_count())
    ).filter(RECORD.is_not_null())
    size = _bytes("resource") + _bytes("scope")
    is_refused = is_too_repeated(size, pl.col("sharers"))
    ledger.reject(rows.filter(is_refused), TOO_REPEATED)
    rows = rows.filter(~is_refused).with_columns(batch=(size + _bytes("record")).cum_sum() // _BATCH_BYTES)
    for batch in rows.partition_by("batch"):
        context = pl.col("resource") + pl.col("scope")
        yield batch.select(pl.exclude("resource", "scope", "sharers", "batch"), context=context)


def _bytes(column: str) -> pl.Expr:
    return pl.col(column).str.len_bytes().cast(pl.Int64)
