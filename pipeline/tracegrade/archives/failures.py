"""The records that Firehose could not deliver, from under its error prefixes."""

from collections.abc import Iterator

import polars as pl

from tracegrade.archives.ledger import ENTRY, RECORD, Ledger, marked
from tracegrade.archives.limits import MAX_RECORD_BYTES, MIB, TOO_LONG
from tracegrade.archives.streams import Inflater

_INFLATED_BYTES = 4 * MIB


def undelivered(raw_data: pl.DataFrame, ledger: Ledger) -> Iterator[pl.DataFrame]:
    """The text of each failure's `rawData`, which is in base64 and usually still gzipped."""
    held: list[tuple[int, int, str]] = []
    size = 0
    for file, position, data in raw_data.with_columns(RECORD.str.decode("base64", strict=False).fill_null(b"")).rows():
        account, text = ledger.accounts[file], b""
        for chunk in Inflater(len(data), account).content(iter([data]))[1]:
            if len(text := text + chunk) > MAX_RECORD_BYTES:
                break
        if not text or len(text) > MAX_RECORD_BYTES:
            account.reject(position, TOO_LONG if text else "rawData is not base64")
            account.rejected_batches += 1
            continue
        held.append((file, position, marked(text)))
        if (size := size + len(text)) >= _INFLATED_BYTES:
            yield pl.DataFrame(held, ENTRY, orient="row")
            held, size = [], 0
    yield pl.DataFrame(held, ENTRY, orient="row")
