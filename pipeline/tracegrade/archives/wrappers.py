"""Open wrappers, one layer at a time and in columns, until only records are left."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from tracegrade.archives.conversions import CONVERTED_SHAPES, Converter
from tracegrade.archives.documents import readable_parts
from tracegrade.archives.failures import undelivered
from tracegrade.archives.ledger import ENTRY, RECORD, Ledger, gathered
from tracegrade.archives.limits import CUT_SHORT, MAX_RECORD_BYTES, MAX_WRAPPERS, MIB, NOT_TEXT, TOO_LONG
from tracegrade.archives.queries import Queries
from tracegrade.archives.stray_text import HIDDEN_JSON, HIDES_JSON, LOOKS_LIKE_JSON
from tracegrade.store.schema import read_sql

_RECORD_KEYS = (
    "resource|scope|traceId|spanId|parentSpanId|flags|name|kind|startTimeUnixNano|endTimeUnixNano|durationNano"
    "|attributes|status|timeUnixNano|observedTimeUnixNano|severityNumber|severityText|body|eventName"
)
# Recognised without parsing: it starts as only a record does, and has an id in text.
_LOOKS_LIKE_A_RECORD = (
    RECORD.str.contains(rf'^\{{\s*"(?:{_RECORD_KEYS})"')
    & RECORD.str.contains(r'"traceId": ?"')
    & RECORD.str.contains(r'UnixNano": ?"?[0-9]{19}')
    & RECORD.str.contains(r'"attributes": ?\{')
)
# A wrapper may start with `name` or `status` too, and a cut line may start with anything.
_NEEDS_NO_PARSING = RECORD.str.contains(r'^\{\s*"(?:resource|scope|attributes|body)": ?\{') & RECORD.str.contains(
    r"\}\s*$"
)
# The last is one record straight after another, as in `--output text`.
_NEEDS_OPENING = r'"body": ?"\{|"(?:spans|logRecords)":|\}(?:[\t\r\n ]|\r\n)?\{"\w'
_BYTES_OPENED_TOGETHER = 28 * MIB  # Parsing and rewriting them takes several times as much.
_BATCH_SHAPES = ("otlp", "jaeger", "envelope", "lowered_envelope")
_SURROGATE = r"\\u[dD][89a-fA-F]"
# JavaScript writes half a surrogate pair when an attribute limit cuts an emoji, and DuckDB would reject the whole
# record for it. The group is what must stay.
_HALF_A_PAIR = r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"


class Wrappers:
    def __init__(self, ledger: Ledger, queries: Queries) -> None:
        self._ledger, self._queries = ledger, queries
        self._converter = Converter(ledger, queries)

    def records(self, entries: pl.DataFrame, layer: int = 0, *, is_wrapped: bool = False) -> Iterator[pl.DataFrame]:
        """The records in the entries. All else goes in the accounts, but for JSON objects, which the stage counts."""
        if layer > MAX_WRAPPERS:
            self._ledger.reject(entries, f"a record is wrapped more than {MAX_WRAPPERS} times over")
            return
        is_plain, is_sure, is_odd = entries.select(
            is_plain=_LOOKS_LIKE_A_RECORD,
            is_sure=_NEEDS_NO_PARSING if is_wrapped else _NEEDS_NO_PARSING & ~self._ledger.is_open_end(),
            is_odd=RECORD.str.contains(f"{_NEEDS_OPENING}|{_SURROGATE}"),
        )
        if len(odd := (is_plain & is_odd).arg_true()):  # Both are rare, so one scan of every byte looks for both.
            texts = entries["record"][odd]
            is_plain = is_plain.scatter(odd, ~texts.str.contains(_NEEDS_OPENING))
            entries = entries.with_columns(entries["record"].scatter(odd, texts.str.replace_all(_HALF_A_PAIR, "$1")))
        is_sure &= is_plain
        yield self._within_limit(entries.filter(is_sure))
        if is_sure.all():
            return
        others = entries.with_columns(is_plain).filter(~is_sure).with_columns(is_json=LOOKS_LIKE_JSON)
        yield from self._search_text(others.filter(~pl.col("is_json")).select(ENTRY.names()), layer, is_wrapped)
        for some in gathered([others.filter("is_json")], _BYTES_OPENED_TOGETHER):
            yield from self._open(some, layer, is_wrapped)

    def _search_text(self, text: pl.DataFrame, layer: int, is_wrapped: bool) -> Iterator[pl.DataFrame]:
        """Text is skipped, unless a record hides in it."""
        is_binary, hides_json = text.select(is_binary=RECORD.str.contains(r"[\x00-\x06\x0e-\x1a]"), hides=HIDES_JSON)
        self._ledger.reject(text.filter(is_binary, ~hides_json), NOT_TEXT)
        self._ledger.skip(text.filter(~is_binary, ~hides_json))
        if hides_json.any():
            found = text.filter(hides_json).with_columns(record=HIDDEN_JSON)
            self._reject(text.filter(hides_json).filter(found["record"].is_null()), CUT_SHORT, is_wrapped)
            yield from self.records(found.drop_nulls(), layer + 1, is_wrapped=is_wrapped)

    def _open(self, entries: pl.DataFrame, layer: int, is_wrapped: bool) -> Iterator[pl.DataFrame]:
        entries = entries.hstack(self._queries.select(read_sql("unwrap/shapes"), entries))
        self._ledger.name_containers(entries)
        for file, count in entries.filter("is_query_row")["file"].value_counts().iter_rows():
            self._ledger.pages[file].add_query_rows(count)
        for (shape,), group in entries.partition_by("shape", as_dict=True).items():
            found = group.select(ENTRY.names())
            if shape in _BATCH_SHAPES:
                self._ledger.add_batches(found)
            if shape == "record":
                yield self._within_limit(found)
            elif shape == "broken":
                yield from self._salvage(found, layer, is_wrapped)
            elif shape in CONVERTED_SHAPES:
                yield from map(self._within_limit, self._converter.records(shape, found))
            else:
                if shape in ("query_page", "event_page"):
                    for page in self._queries.run("pages", group).iter_rows(named=True):
                        self._ledger.pages[page["file"]].add_page(page)
                inner = self._queries.run("inner_entries", group)
                for batch in undelivered(inner, self._ledger) if shape == "failure" else [inner]:
                    yield from self.records(batch, layer + 1, is_wrapped=True)

    def _reject(self, entries: pl.DataFrame, cause: str, is_wrapped: bool) -> None:
        (self._ledger.reject if is_wrapped else self._ledger.reject_outermost)(entries, cause)

    def _within_limit(self, records: pl.DataFrame) -> pl.DataFrame:
        is_long = records["record"].str.len_bytes() > MAX_RECORD_BYTES
        if not is_long.any():
            return records
        self._ledger.reject(records.filter(is_long), TOO_LONG)
        return records.filter(~is_long)

    def _salvage(self, broken: pl.DataFrame, layer: int, is_wrapped: bool) -> Iterator[pl.DataFrame]:
        """Reject what is not JSON, but keep the whole records in it: side by side, or in a cut wrapper."""
        mended = broken.with_columns(RECORD.str.replace_all(_HALF_A_PAIR, "$1"))
        if (is_mended := mended["record"] != broken["record"]).any():
            yield from self.records(mended.filter(is_mended), layer + 1, is_wrapped=is_wrapped)
            broken = broken.filter(~is_mended)
        may_hold_records = broken["record"].str.contains(r"(?s)\[.*\}|\}\s*\{|\},\s*$")
        self._reject(broken.filter(~may_hold_records), CUT_SHORT, is_wrapped)
        rescued: list[tuple[int, int, str]] = []
        faults: defaultdict[str, list[tuple[int, int, str]]] = defaultdict(list)
        for file, position, text in broken.filter(may_hold_records).iter_rows():
            parts, cause = readable_parts(text)
            rescued += [(file, position, part) for part in parts]
            if cause:
                faults[cause].append((file, position, text))
        for cause, rows in faults.items():
            self._reject(pl.DataFrame(rows, ENTRY, orient="row"), cause, is_wrapped)
        if rescued:
            yield from self.records(pl.DataFrame(rescued, ENTRY, orient="row"), layer + 1, is_wrapped=is_wrapped)
