"""Objects printed over many lines among other text, as by `aws logs tail --format json` or a console exporter."""

import polars as pl

from tracegrade.archives.ledger import ENTRY, RECORD, Ledger
from tracegrade.archives.limits import MAX_RECORD_BYTES

_FILE = pl.col("file")
_IS_INNER = RECORD.str.starts_with(" ") | RECORD.str.starts_with("\t") | (RECORD == "}")
# An agent that streams its reply prints no line break, so text may stand before the brace.
_OPENS = RECORD.str.ends_with("{") & ~RECORD.str.contains(r'^\s+(?:".*":\s*)?\{$')


class IndentedObjects:
    """Makes one entry of each such object."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._waiting = pl.DataFrame(schema=ENTRY)

    def joined(self, lines: pl.DataFrame, is_last: bool) -> pl.DataFrame:
        """Unless `is_last`, an object that is still open waits for the next lines."""
        if not self._waiting.height and not lines["record"].str.ends_with("{").any():
            return lines
        lines = pl.concat([self._waiting, _parted(lines)])
        begins = (~_IS_INNER | _OPENS | (RECORD.shift() == "}") | _FILE.ne(_FILE.shift())).fill_null(True)
        lines = lines.with_columns(entry=begins.cum_sum(), is_object=pl.when(begins).then(_OPENS).forward_fill())

        unclosed = lines.filter(_FILE.is_last_distinct(), "is_object", RECORD != "}")["entry"]
        last = lines.filter(pl.col("entry") == pl.col("entry").last(), pl.col("entry").is_in(unclosed.implode()))
        waiting = last.height if not is_last and last["record"].str.len_bytes().sum() < MAX_RECORD_BYTES else 0
        self._waiting, lines = lines.tail(waiting).select(ENTRY.names()), lines.head(lines.height - waiting)

        grouped = lines.filter("is_object").group_by("entry", maintain_order=True)
        objects = grouped.agg(pl.col("file", "position").first(), RECORD.str.join(""))
        for file, position in objects.filter(pl.col("entry").is_in(unclosed.implode()))["file", "position"].iter_rows():
            self._ledger.add_open_end(file, position)
        return pl.concat([lines.filter(~pl.col("is_object")).select(ENTRY.names()), objects.drop("entry")])


def _parted(lines: pl.DataFrame) -> pl.DataFrame:
    """Two lines for one that ends an object and starts the next."""
    if not (lines["record"] == "}{").any():
        return lines
    both = pl.when(RECORD == "}{").then(["}", "{"]).otherwise(pl.concat_list(RECORD))
    return lines.with_columns(record=both).explode("record")
