"""OTLP in protobuf. No columnar engine reads it, so this is the one container that costs Python for each record."""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import orjson
import polars as pl

from tracegrade.archives.ledger import Ledger, entries
from tracegrade.archives.limits import MAX_RECORD_BYTES, MIB, TOO_REPEATED, is_too_repeated
from tracegrade.archives.streams import Chunks, as_file

# Field 1 with a length, holding a resource or a scope. A line break is the same byte, so ask for binary data too.
PROTOBUF = re.compile(rb"(?s)(?=.{0,63}[\x00-\x08\x0e-\x1a])\n[\x80-\xff]{0,4}[\x00-\x7f][\n\x12]")
_MAX_MESSAGE_BYTES = 16 * MAX_RECORD_BYTES
_KINDS = dict(enumerate(["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"]))
_CODES = dict(enumerate(["UNSET", "OK", "ERROR"]))


def protobuf_entries(file: int, chunks: Chunks, ledger: Ledger) -> Iterator[pl.DataFrame]:
    """A request is a run of resources, each with its length, so they are decoded one at a time."""
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    stream, account = as_file(chunks), ledger.accounts[file]
    texts: list[str] = []
    size, position = 0, 1
    while tag := stream.read(1):
        length = _varint(stream)
        if length > _MAX_MESSAGE_BYTES and tag == b"\n":
            account.damaged(f"a protobuf message is longer than the limit of {_MAX_MESSAGE_BYTES // MIB} MiB")
            break
        if tag != b"\n" or length < 0 or len(message := stream.read(length)) < length:
            account.damaged(f"the protobuf data is cut short or corrupt after {position + len(texts) - 1:,} records")
            break
        try:
            for record in _records(message):
                if record is None:
                    account.reject(position + len(texts), TOO_REPEATED)
                    continue
                texts.append(orjson.dumps(record).decode())
                if (size := size + len(texts[-1])) >= 2 * MIB:
                    yield entries(file, position, texts)
                    texts, size, position = [], 0, position + len(texts)
        except DecodeError:
            account.damaged(f"a protobuf message is corrupt after {position + len(texts) - 1:,} records")
    yield entries(file, position, texts)


def _varint(stream: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := stream.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    return -1


def _records(message: bytes) -> Iterator[dict[str, Any] | None]:
    """One resource's records, and None for each that is refused for the size of its context.

    Nothing says whether a message holds spans or logs, but only a span starts with a trace id.
    """
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.logs.v1.logs_pb2 import ResourceLogs
    from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans

    groups: list[tuple[Any, Any]]
    try:
        traces = ResourceSpans.FromString(message)
        resource, groups = traces.resource, [(group.scope, group.spans) for group in traces.scope_spans]
        is_traces = any(len(span.trace_id) == 16 for group in traces.scope_spans for span in group.spans)
    except DecodeError:
        is_traces = False
    if not is_traces:
        logs = ResourceLogs.FromString(message)
        resource, groups = logs.resource, [(group.scope, group.log_records) for group in logs.scope_logs]
    attributes = {"attributes": _attributes(resource.attributes)}
    resource_size, sharers = resource.ByteSize(), sum(len(items) for _, items in groups)
    for scope, items in groups:
        if is_too_repeated(resource_size + scope.ByteSize(), sharers):
            yield from [None] * len(items)
            continue
        context = {"resource": attributes, "scope": _scope(scope)}
        for record in map(_span if is_traces else _log, items):
            yield context | {key: value for key, value in record.items() if value or key == "traceId"}


def _scope(scope: Any) -> dict[str, Any]:
    attributes = {"attributes": _attributes(scope.attributes)} if scope.attributes else {}
    return {"name": scope.name, "version": scope.version} | attributes


def _span(span: Any) -> dict[str, Any]:
    status = span.status
    return _common(span) | {
        "parentSpanId": span.parent_span_id.hex(),
        "traceState": span.trace_state,
        "name": span.name,
        "kind": _KINDS.get(span.kind),
        "startTimeUnixNano": span.start_time_unix_nano,
        "endTimeUnixNano": span.end_time_unix_nano,
        "droppedEventsCount": span.dropped_events_count,
        "droppedLinksCount": span.dropped_links_count,
        "status": {"code": _CODES.get(status.code)} | ({"message": status.message} if status.message else {}),
        "links": [_link(link) for link in span.links],
        "events": [
            {"name": event.name, "timeUnixNano": event.time_unix_nano, "attributes": _attributes(event.attributes)}
            for event in span.events
        ],
    }


def _link(link: Any) -> dict[str, Any]:
    optional = {"traceState": link.trace_state, "flags": link.flags, "attributes": _attributes(link.attributes)}
    ids = {"traceId": link.trace_id.hex(), "spanId": link.span_id.hex()}
    return ids | {key: value for key, value in optional.items() if value}


def _log(log: Any) -> dict[str, Any]:
    return _common(log) | {
        "timeUnixNano": log.time_unix_nano,
        "observedTimeUnixNano": log.observed_time_unix_nano,
        "severityNumber": log.severity_number,
        "severityText": log.severity_text,
        "eventName": log.event_name,
        "body": _value(log.body),
    }


def _common(item: Any) -> dict[str, Any]:
    return {
        "traceId": item.trace_id.hex(),
        "spanId": item.span_id.hex(),
        "flags": item.flags,
        "droppedAttributesCount": item.dropped_attributes_count,
        "attributes": _attributes(item.attributes),
    }


def _attributes(pairs: Iterable[Any]) -> dict[str, Any]:
    return {pair.key: pair.value.string_value or _value(pair.value) for pair in pairs}


def _value(value: Any) -> Any:
    match kind := value.WhichOneof("value"):
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case _:
            return kind and getattr(value, kind)
