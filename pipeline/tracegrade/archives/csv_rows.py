"""The CSV that the CloudWatch console saves, from Logs Insights or from the log viewer."""

import csv
import re
from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa

from tracegrade.archives.ledger import MESSAGE_COLUMNS, Ledger, entries, marked
from tracegrade.archives.limits import MAX_RECORD_BYTES, MIB, NOT_TEXT, TOO_LONG
from tracegrade.archives.pages import NO_MESSAGE
from tracegrade.archives.streams import Chunks, as_file

_BLOCK_BYTES = 4 * MIB
_NAME = rb"[^,;\t\r\n{]{0,80}"
# A spreadsheet or PowerShell may put a few lines above the header.
HEADER = re.compile(
    rb"(?i)(?:\xef\xbb\xbf)?(?:[^\n{]{0,200}\n){0,5}?"
    rb'((?:%b[,;\t])*"? ?(?:@?message|@timestamp|cwl__message) ?"?(?:[,;\t]%b)*)\r?\n' % (_NAME, _NAME)
)


def csv_entries(file: int, header: re.Match[bytes], chunks: Chunks, ledger: Ledger) -> Iterator[pl.DataFrame]:
    """Each row's message. Rows are numbered as a spreadsheet shows them."""
    from pyarrow import csv as arrow_csv

    account, stream = ledger.accounts[file], as_file(chunks)
    next_row, block = stream.read(header.end()).count(b"\n") + 1, b""
    delimiter = next((mark for mark in ";\t" if mark.encode() in header[1]), ",")
    names = [name.strip().lower() for name in next(csv.reader([marked(header[1])], delimiter=delimiter))]
    column = next((name for name in MESSAGE_COLUMNS if name in names), None)
    if column is None:
        account.truncation = NO_MESSAGE

    def reject(row: arrow_csv.InvalidRow) -> str:
        account.reject(next_row + row.number - 1, f"the row has {row.actual_columns} cells, not {len(names)}")
        return "skip"

    read = column or names[0]
    parsing = arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=reject)
    converting = arrow_csv.ConvertOptions(include_columns=[read], column_types={read: pa.large_string()})
    while True:
        block += (more := stream.read(_BLOCK_BYTES))
        if end := _end_of_rows(block if more else block + b"\n"):
            if whole := marked(block[:end]).encode().strip():
                reading = arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(whole) + 1)
                rejected_before = account.rejected
                try:
                    cells = arrow_csv.read_csv(pa.BufferReader(whole), reading, parsing, converting)[read]
                except pa.ArrowInvalid:
                    account.damaged(f"the CSV is broken after row {next_row - 1:,}")
                    return
                rows = entries(file, next_row, pl.Series(cells))
                next_row += rows.height + account.rejected - rejected_before
                is_text = ~rows["record"].str.contains("\0", literal=True)
                ledger.reject(rows.filter(~is_text), NOT_TEXT)
                if not more:  # This is the last row, and it has no line break.
                    ledger.add_open_end(file, next_row - 1)
                    if not is_text.any():
                        account.damaged(f"the CSV is cut short in row {next_row - 1:,}")
                if column == "@message":
                    ledger.pages[file].add_query_rows(rows.height)
                yield rows.filter(is_text)
            block = block[end:]
        if not more or len(block) > 2 * MAX_RECORD_BYTES:
            if block:
                account.damaged(TOO_LONG if more else f"the CSV is cut short in row {next_row:,}")
            return


def _end_of_rows(block: bytes) -> int:
    """The offset after the last line break that is outside quotes."""
    data = np.frombuffer(block, np.uint8)
    is_quoted = np.bitwise_xor.accumulate(data == ord('"'))
    breaks = np.flatnonzero((data == ord("\n")) & ~is_quoted)
    return int(breaks[-1]) + 1 if len(breaks) else 0
