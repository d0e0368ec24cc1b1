"""Rewrite OTLP's JSON, Jaeger's traces and span dumps as records in CloudWatch's form."""

from collections.abc import Iterator

import polars as pl

from tracegrade.archives.contexts import with_contexts
from tracegrade.archives.ledger import RECORD, Ledger
from tracegrade.archives.limits import MAX_NESTING, TOO_DEEP
from tracegrade.archives.queries import Queries
from tracegrade.archives.spellings import restore_keys
from tracegrade.archives.strict_otlp import IS_STRICT_OTLP, as_requests, camel_cased
from tracegrade.store.schema import read_sql

CONVERTED_SHAPES = ("otlp", "jaeger", "flat", "lowered")
_PENDING, _UNREADABLE = "\x01", "\x02"  # See sql/unwrap/macros.sql.
_MAX_VALUE_DEPTH = MAX_NESTING // 4  # OTLP spends four brackets on each level of a value.
_MISPLACED = "OTLP's spans or log records are not objects in a list under a resource and scope"
_TRACE_IDS = "trace_?id"
_ITEM_KEYS = f"{_TRACE_IDS}|time_?unix_?nano"
_HAS_A_LONE_LEVEL = RECORD.str.contains(r'(?:Spans|Logs)"\s*:\s*\{')
_OPENED = "{" + pl.col("context") + RECORD


class Converter:
    def __init__(self, ledger: Ledger, queries: Queries) -> None:
        self._ledger, self._queries = ledger, queries

    def records(self, shape: str, entries: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if shape == "otlp":
            batches = self._otlp(entries)
        elif shape == "jaeger":
            found = self._in_context(self._queries.run("jaeger", entries))
            batches = (spans.with_columns(record=_OPENED) for spans in found)
        else:
            batches = self._flat(entries, is_lowered=shape == "lowered")
        for batch in batches:
            yield self._readable(batch.select("file", "position", self._plain_values(batch["record"])), RECORD)

    def _otlp(self, requests: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """What keeps to the specification is converted by its types, which is faster. The rest is read as a dump."""
        for items in self._in_context(self._with_members(self._otlp_items(requests))):
            is_strict = items.select(IS_STRICT_OTLP).to_series()
            strict, others = items.filter(is_strict), items.filter(~is_strict)
            if others.height:
                respelled = camel_cased(others)
                is_strict = respelled.select(IS_STRICT_OTLP).to_series()
                strict, others = pl.concat([strict, respelled.filter(is_strict)]), others.filter(~is_strict)
            if strict.height:
                yield self._queries.run("otlp", strict)
            if others.height:
                is_object = others["record"].str.contains(r'^\{\s*"')
                # They are telemetry whatever their text looks like, so the ledger is not shown it.
                self._ledger.reject(others.filter(~is_object).with_columns(record=pl.lit(None, pl.String)), _MISPLACED)
                opened = others.filter(is_object).with_columns(RECORD.str.strip_prefix("{"))
                yield from self._flat(opened.select("file", "position", record=_OPENED), is_lowered=False)

    def _otlp_items(self, requests: pl.DataFrame) -> pl.DataFrame:
        requests = as_requests(requests).with_row_index("request")
        items = self._queries.run("otlp_items", requests)
        if (bent := _with_more(_ITEM_KEYS, requests, items)).height:
            listed = self._queries.run("otlp_items", self._queries.run("otlp_lists", bent))
            self._ledger.reject(_with_more(_TRACE_IDS, bent, listed), _MISPLACED)
            items = pl.concat([items.filter(~pl.col("request").is_in(bent["request"].implode())), listed])
        return items.drop("request")

    def _flat(self, entries: pl.DataFrame, *, is_lowered: bool) -> Iterator[pl.DataFrame]:
        for flat in self._in_context(self._with_members(self._queries.run("flat", entries))):
            self._ledger.reject(flat.filter("repeats_a_key"), "the record has the same key twice")
            opened = flat.filter(~pl.col("repeats_a_key")).with_columns(record=_OPENED)
            yield (restore_keys(opened) if is_lowered else opened).with_columns(RECORD + pl.col("body"))

    def _with_members(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Convert each distinct resource and scope once: many records share one."""
        written = pl.concat([rows["resource"], rows["scope"]]).drop_nulls().unique()
        members = self._queries.select(read_sql("unwrap/contexts"), written.to_frame("record"))["record"]
        return rows.with_columns(pl.col("resource", "scope").replace(written, self._plain_values(members)))

    def _in_context(self, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for batch in with_contexts(rows, self._ledger):
            yield self._readable(batch, pl.col("context"))

    def _plain_values(self, texts: pl.Series) -> pl.Series:
        """Finish converting OTLP's nested values, a level at a time."""
        for _ in range(_MAX_VALUE_DEPTH):
            if (pending := texts.str.contains(_PENDING, literal=True).arg_true()).is_empty():
                break
            converted = self._queries.select(read_sql("unwrap/otlp_values"), texts[pending].to_frame("record"))
            texts = texts.clone().scatter(pending, converted["record"])
        return texts

    def _readable(self, rows: pl.DataFrame, text: pl.Expr) -> pl.DataFrame:
        for mark, cause in (
            (_PENDING, TOO_DEEP),
            (_UNREADABLE, "its attributes are neither a map nor keys and values"),
        ):
            is_marked = rows.select(text.str.contains(mark, literal=True)).to_series()
            self._ledger.reject(rows.filter(is_marked), cause)
            rows = rows.filter(~is_marked)
        return rows


def _with_more(keys: str, requests: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """The requests that have more of these keys than their items. That is counted only where a group shows no items."""
    whole = items.group_by("request").agg(is_whole=RECORD.is_not_null().all()).filter("is_whole")
    suspects = requests.filter(~pl.col("request").is_in(whole["request"].implode()) | _HAS_A_LONE_LEVEL)
    if not suspects.height:
        return suspects
    count = RECORD.str.count_matches(rf'(?i-u)"(?:{keys})\\*"\s*:')
    found = items.join(suspects, on="request", how="semi").group_by("request").agg(found=count.sum())
    return suspects.join(found, on="request", how="left").filter(pl.col("found").fill_null(0) < count).drop("found")
