"""Frames of entries, and the accounts of the files that they come from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import polars as pl
import pyarrow as pa

from tracegrade.archives.model import PLACES_KEPT, FileAccount
from tracegrade.archives.pages import Pages
from tracegrade.store.database import ArrowRows

ENTRY = pl.Schema({"file": pl.Int32, "position": pl.Int64, "record": pl.String})
RECORD = pl.col("record")
MESSAGE_COLUMNS = ("@message", "message", "cwl__message")  # Where a table keeps its entries.
# What is left of telemetry once it is broken. An application's log may name its trace, but has none of these.
_WAS_A_BATCH = RECORD.str.contains(
    r'(?i)"(?:resource_?(?:spans|logs)|scope_?(?:spans|logs)|logEvents|attemptsMade|DATA_MESSAGE)"'
    r'|"traceID":[^{]*"spans":'
)
_WAS_A_RECORD = RECORD.str.contains(
    r'(?i:unix_?nano)|^\s*"?\{\s*\\?"(?:(?:resource|scope|attributes|body)\\?": ?\{|(?:traceId|spanId)\\?")'
    r'|"(?:resource|scope)": ?\{\s*"(?:attributes|name)"|"context": ?\{\s*"trace_id"|"span_id":.*"start_time":'
)
# Readers name a file by its outermost layer. These say so little that the wrapper inside names it instead.
_VAGUE_CONTAINERS = ("json-lines", "json")


def marked(data: bytes) -> str:
    """The bytes as text. If any are not UTF-8 they become NUL, which no record holds, so they cannot pass unseen."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode(errors="replace").replace("\ufffd", "\0")


def as_series(values: pa.Array) -> pl.Series:
    """Given the array itself, Polars would import Arrow's compute functions, which takes a fortieth of a second."""
    return pl.Series(ArrowRows(pa.chunked_array([values])))


def as_text(values: pa.Array) -> pl.Series:
    """Bytes as strings, and null for those that are not UTF-8."""
    try:
        return as_series(values).cast(pl.String)
    except pl.exceptions.ComputeError:
        texts = [(value, value.decode(errors="ignore")) for value in values.to_pylist()]
        return pl.Series([text if len(text.encode()) == len(value) else None for value, text in texts], dtype=pl.String)


def entries(file: int, first_position: int, texts: Sequence[str] | pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"record": pl.Series(texts, dtype=pl.String)}).select(
        pl.lit(file, pl.Int32).alias("file"), (pl.int_range(pl.len()) + first_position).alias("position"), RECORD
    )


def gathered(frames: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """The same rows in frames of about `size` bytes, without copying any text."""
    held: list[pl.DataFrame] = []
    held_bytes = 0
    for frame in frames:
        lengths = frame["record"].str.len_bytes().fill_null(0).cast(pl.Int64) + 32
        parts = [frame]
        if (total := int(lengths.sum())) > size:
            runs = (lengths.cum_sum() // size).rle().struct.field("len")
            parts = [frame.slice(end - count, count) for end, count in zip(runs.cum_sum(), runs, strict=True)]
        for part in parts if total else ():
            held.append(part)
            if (held_bytes := held_bytes + total // len(parts)) >= size * 0.75:
                yield pl.concat(held, rechunk=True)
                held, held_bytes = [], 0
    if held:
        yield pl.concat(held, rechunk=True)


class Ledger:
    """Books whole frames of entries to their files."""

    def __init__(self, accounts: Sequence[FileAccount]) -> None:
        self.accounts = accounts
        self._open_ends: list[int] = []
        self.documents: set[int] = set()  # Files that are whole documents rather than lines.
        self.pages: defaultdict[int, Pages] = defaultdict(Pages)

    def add_open_end(self, file: int, position: int) -> None:
        """Note an entry that its file ends in, with no line break after it. If that is broken, the file was cut."""
        self._open_ends.append(position * len(self.accounts) + file)

    def is_open_end(self) -> pl.Expr:
        return (pl.col("position") * len(self.accounts) + pl.col("file")).is_in(
            pl.Series(self._open_ends, dtype=pl.Int64).implode()
        )

    def reject_outermost(self, frame: pl.DataFrame, cause: str) -> None:
        """Reject entries that no wrapper held. A broken document or open end is damage: more may have followed."""
        self.reject(frame, cause)
        for file in frame.filter(self.is_open_end() | pl.col("file").is_in(self.documents))["file"].unique():
            self.accounts[file].damaged(cause)

    def skip(self, frame: pl.DataFrame) -> None:
        for account, count in self._counted(frame):
            account.skipped += count

    def add_batches(self, frame: pl.DataFrame) -> None:
        for account, count in self._counted(frame):
            account.batches += count

    def reject(self, frame: pl.DataFrame, cause: str) -> None:
        """An entry whose text is not known is taken for a record."""
        if not frame.height:
            return
        places = frame.group_by("file").agg(
            pl.col("position").head(PLACES_KEPT),
            count=pl.len(),
            others=(~_WAS_A_BATCH & ~_WAS_A_RECORD).sum(),
            batches=_WAS_A_BATCH.sum(),
        )
        for file, positions, count, others, batches in places.iter_rows():
            account = self.accounts[file]
            for position in positions:
                account.reject(position, cause)
            account.rejected += count - len(positions)
            account.rejected_others += others
            account.rejected_batches += batches

    def _counted(self, frame: pl.DataFrame) -> list[tuple[FileAccount, int]]:
        counts = frame["file"].value_counts().iter_rows() if frame.height else ()
        return [(self.accounts[file], count) for file, count in counts]

    def name_containers(self, frame: pl.DataFrame) -> None:
        """Name files after the first `container` that the frame gives for them."""
        named = frame.select("file", "container").drop_nulls().unique("file", keep="first")
        for file, container in named.iter_rows():
            if self.accounts[file].container in _VAGUE_CONTAINERS:
                self.accounts[file].container = container
