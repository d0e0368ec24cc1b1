"""Open wrappers, one layer at a time and in columns, until only records are left."""

from collections.abc import Iterator

import duckdb
import polars as pl

from tracegrade.archives.documents import CUT_SHORT, readable_parts
from tracegrade.archives.ledger import ENTRY, RECORD, Ledger, gathered, marked
from tracegrade.archives.limits import MAX_NESTING, MAX_RECORD_BYTES, MAX_WRAPPERS, MIB, NOT_TEXT, TOO_DEEP, TOO_LONG
from tracegrade.archives.lowered_keys import restore_keys
from tracegrade.archives.queries import Queries
from tracegrade.archives.streams import Inflater

# Printed Python dicts and lists start with brackets too, but not like this.
_LOOKS_LIKE_JSON = r"""^\s*(?:\{\s*(?:[^\s'0-9]|$)|\[[\s\[]*\{\s*"|\[\s*(?:\[\s*){3}|\[\s*null)"""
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
_NEEDS_CONVERTING = r'"body": ?"\{|"spans":'
_SURROGATE = r"\\u[dD][89a-fA-F]"
# JavaScript writes half a surrogate pair when an attribute limit cuts an emoji, and DuckDB would reject the whole
# record for it. The group is what must stay.
_HALF_A_PAIR = r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"
_INFLATED_BYTES = 4 * MIB
_PENDING = "\x01"  # See otlp_value in sql/unwrap/macros.sql.
_MAX_VALUE_DEPTH = MAX_NESTING // 4  # OTLP spends four brackets on each level of a value.


class Wrappers:
    def __init__(self, ledger: Ledger, queries: Queries) -> None:
        self._ledger, self._queries = ledger, queries

    def records(self, entries: pl.DataFrame, layer: int = 0) -> Iterator[pl.DataFrame]:
        """The records in the entries. All else goes in the accounts, but for JSON objects, which the stage counts."""
        if layer > MAX_WRAPPERS:
            self._ledger.reject(entries, f"a record is wrapped more than {MAX_WRAPPERS} times over")
            return
        is_plain, is_odd = entries.select(
            is_plain=_LOOKS_LIKE_A_RECORD, is_odd=RECORD.str.contains(f"{_NEEDS_CONVERTING}|{_SURROGATE}")
        )
        if len(odd := (is_plain & is_odd).arg_true()):  # Both are rare, so one scan of every byte looks for both.
            texts = entries["record"][odd]
            is_plain = is_plain.scatter(odd, ~texts.str.contains(_NEEDS_CONVERTING))
            entries = entries.with_columns(entries["record"].scatter(odd, texts.str.replace_all(_HALF_A_PAIR, "$1")))
        yield self._within_limit(entries.filter(is_plain))
        others = entries.filter(~is_plain)
        if not others.height:
            return
        is_json = others["record"].str.contains(_LOOKS_LIKE_JSON)
        text = others.filter(~is_json)
        is_binary = text["record"].str.contains(r"[\x00-\x06\x0e-\x1a]")
        self._ledger.reject(text.filter(is_binary), NOT_TEXT)
        self._ledger.skip(text.filter(~is_binary))
        if is_json.any():
            yield from self._open(others.filter(is_json), layer)

    def _open(self, entries: pl.DataFrame, layer: int) -> Iterator[pl.DataFrame]:
        shapes = self._queries.run("shapes", entries)
        entries = entries.hstack(shapes)
        self._ledger.name(entries)
        for file, count in entries.filter("is_query_row")["file"].value_counts().iter_rows():
            self._ledger.pages[file].add_query_rows(count)
        for (shape,), group in entries.partition_by("shape", as_dict=True).items():
            found = group.select("file", "position", "record")
            if shape == "record":
                yield self._within_limit(found)
            elif shape == "broken":
                yield from self._salvage(found, layer)
            elif shape in ("otlp", "jaeger", "flat", "lowered"):
                yield self._within_limit(self._plain_values(self._convert(shape, found)))
            else:
                if shape in ("query_page", "event_page"):
                    for page in self._query("pages", group).iter_rows(named=True):
                        self._ledger.pages[page["file"]].add_page(page)
                inner = self._query("inner_entries", group)
                for batch in gathered(self._raw_data(inner), _INFLATED_BYTES) if shape == "failure" else [inner]:
                    yield from self.records(batch, layer + 1)

    def _convert(self, shape: str, entries: pl.DataFrame) -> pl.DataFrame:
        if shape in ("otlp", "jaeger"):
            return self._query(shape, entries)
        flat = self._query("flat", entries)
        self._ledger.reject(flat.filter(RECORD.is_null()), "the record has the same key twice")
        flat = flat.filter(RECORD.is_not_null())
        return (restore_keys(flat) if shape == "lowered" else flat).select("file", "position", RECORD + pl.col("body"))

    def _raw_data(self, failures: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The records that Firehose could not deliver. Each is in base64, and usually still gzipped."""
        held: list[tuple[int, int, str]] = []
        size = 0
        for file, position, data in failures.with_columns(RECORD.str.decode("base64", strict=False)).iter_rows():
            account, text = self._ledger.accounts[file], b""
            for chunk in Inflater(len(data or b""), account).content(iter([data or b""]))[1]:
                if len(text := text + chunk) > MAX_RECORD_BYTES:
                    break
            if not text or len(text) > MAX_RECORD_BYTES:
                account.reject(position, TOO_LONG if text else "rawData is not base64")
                continue
            held.append((file, position, marked(text)))
            if (size := size + len(text)) >= _INFLATED_BYTES:
                yield pl.DataFrame(held, ENTRY, orient="row")
                held, size = [], 0
        yield pl.DataFrame(held, ENTRY, orient="row")

    def _within_limit(self, records: pl.DataFrame) -> pl.DataFrame:
        is_long = records["record"].str.len_bytes() > MAX_RECORD_BYTES
        if not is_long.any():
            return records
        self._ledger.reject(records.filter(is_long), TOO_LONG)
        return records.filter(~is_long)

    def _plain_values(self, records: pl.DataFrame) -> pl.DataFrame:
        """Finish converting OTLP's nested values, a level at a time."""
        finished = []
        for _ in range(_MAX_VALUE_DEPTH):
            is_pending = records["record"].str.contains(_PENDING, literal=True)
            finished.append(records.filter(~is_pending))
            if not is_pending.any():
                break
            records = self._query("otlp_values", records.filter(is_pending))
        else:
            self._ledger.reject(records, TOO_DEEP)
        return pl.concat(finished)

    def _salvage(self, broken: pl.DataFrame, layer: int) -> Iterator[pl.DataFrame]:
        """Reject what is not JSON, but keep the whole records of a wrapper that is cut short."""
        mended = broken.with_columns(RECORD.str.replace_all(_HALF_A_PAIR, "$1"))
        if (is_mended := mended["record"] != broken["record"]).any():
            yield from self.records(mended.filter(is_mended), layer + 1)
            broken = broken.filter(~is_mended)
        may_hold_records = broken["record"].str.contains(r"(?s)\[.*\}|\}\s*\{")
        self._ledger.reject(broken.filter(~may_hold_records), CUT_SHORT)
        rescued: list[tuple[int, int, str]] = []
        for file, position, text in broken.filter(may_hold_records).iter_rows():
            account = self._ledger.accounts[file]
            parts, cause = readable_parts(text)
            if cause:
                account.reject(position, cause)
                if file in self._ledger.documents or (parts and self._ledger.open_ends.get(file) == position):
                    account.damaged(cause)
            rescued += [(file, position, part) for part in parts]
        if rescued:
            yield from self.records(pl.DataFrame(rescued, ENTRY, orient="row"), layer + 1)

    def _query(self, name: str, entries: pl.DataFrame) -> pl.DataFrame:
        """Run a query. If DuckDB refuses some entry, find it by halving and reject it alone."""
        try:
            return self._queries.run(name, entries)
        except (duckdb.DataError, duckdb.InvalidInputException) as error:
            if entries.height == 1:
                self._ledger.reject(entries, str(error).splitlines()[0][:100])
                return self._queries.run(name, entries.clear())
        half = entries.height // 2
        return pl.concat([self._query(name, entries.head(half)), self._query(name, entries.tail(-half))])
