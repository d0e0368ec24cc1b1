"""OTLP's own spelling, and which spans and log records keep to it, and so lose nothing in sql/unwrap/otlp.sql."""

import re

import polars as pl

from tracegrade.archives.ledger import RECORD
from tracegrade.store.schema import read_sql

_STRING = r'"(?:[^"\\]|\\.)*"'
_INTEGER = r'"?-?[0-9]+"?'
_SCALAR = rf"(?:{_STRING}|[0-9a-zE.+-]+)"
_VALUE = (
    rf'\{{(?:\}}|"(?:stringValue|bytesValue|doubleValue|boolValue)":{_SCALAR}\}}|"intValue":{_INTEGER}\}}'
    r'|"(?:arrayValue|kvlistValue)":\{(?:\}|"values":\[))'
)
_PAIR = rf'\{{"key":{_STRING},"value":{_VALUE}'
# All that may stand in one, once minified. What is allowed is listed, since the ways to differ have no end.
_STRICT_TOKEN = "|".join(
    [
        r'[{}\],]|"(?:events|links)":\[|"status":\{',
        rf'{_VALUE}|{_PAIR}|"body":{_VALUE}|"attributes":\[(?:\]|{_PAIR})',
        r'"(?:startTimeUnixNano|endTimeUnixNano|timeUnixNano|observedTimeUnixNano)":"?(?:[0-9]{19}|0)"?',
        rf'"(?:traceId|spanId|parentSpanId|traceState|name|eventName|severityText|message)":{_STRING}',
        rf'"(?:flags|droppedAttributesCount|droppedEventsCount|droppedLinksCount)":{_INTEGER}',
        rf'"(?:kind|code|severityNumber)":{_SCALAR}',
    ]
)
_GROUPS = r'"(?:scope|instrumentationLibrary)(?:Spans|Logs)"'
IS_STRICT_OTLP = RECORD.str.contains(rf"^(?:{_STRICT_TOKEN})+$")


def as_requests(entries: pl.DataFrame) -> pl.DataFrame:
    """Export requests with the specification's keys around their items, also from a resource that stands alone."""
    keys = re.findall(r'"(\w+)":', read_sql("unwrap/otlp_items"))
    is_respelled = ~RECORD.str.contains(_GROUPS) | RECORD.str.contains(r'"instrumentation_\w+" ?:')
    is_bare = ~RECORD.str.contains(r'"(?:resourceSpans|resourceLogs|batches)"\s*:')
    respelled = _changed(entries, is_respelled, _respelled(RECORD, keys, any_case=True))
    return _changed(respelled, is_bare, '{"batches":[' + RECORD + "]}")


def _changed(entries: pl.DataFrame, where: pl.Expr, text: pl.Expr) -> pl.DataFrame:
    """`when` would copy the text of every entry."""
    if (rows := entries.select(where).to_series().arg_true()).is_empty():
        return entries
    return entries.with_columns(entries["record"].scatter(rows, entries[rows].select(text).to_series()))


def camel_cased(items: pl.DataFrame) -> pl.DataFrame:
    return items.with_columns(_respelled(RECORD, re.findall(r"[a-z]+[A-Z]\w+", _STRICT_TOKEN)))


def _respelled(text: pl.Expr, keys: list[str], *, any_case: bool = False) -> pl.Expr:
    """These keys from lower case, or from protobuf's own snake_case."""
    spellings = {spelling.lower(): key for key in keys for spelling in (key, re.sub("(?=[A-Z])", "_", key))}
    renames = {f'"{found}"{colon}': f'"{key}":' for found, key in spellings.items() for colon in (":", " :")}
    return text.str.replace_many(renames, ascii_case_insensitive=any_case)
