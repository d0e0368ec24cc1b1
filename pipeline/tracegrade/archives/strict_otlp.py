"""Telling the spans and log records that keep to OTLP's specification, and so lose nothing in sql/unwrap/otlp.sql."""

import re

import polars as pl

from tracegrade.archives.ledger import RECORD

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
IS_STRICT_OTLP = RECORD.str.contains(rf"^(?:{_STRICT_TOKEN})+$")


def camel_cased(items: pl.DataFrame) -> pl.DataFrame:
    """OTLP's keys from lower case, or from protobuf's own snake_case."""
    keys = re.findall(r"[a-z]+[A-Z]\w+", _STRICT_TOKEN)
    spellings = {spelling.lower(): key for key in keys for spelling in (key, re.sub("(?=[A-Z])", "_", key))}
    return items.with_columns(RECORD.str.replace_many({f'"{found}":': f'"{key}":' for found, key in spellings.items()}))
