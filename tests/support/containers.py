"""Write records in every container that tracegrade reads.

    write_container(tmp_path, "firehose", records)

The forms follow AWS's and OpenTelemetry's documentation. None is a captured AWS object.
"""

import base64
import csv
import gzip
import io
import json
import tarfile
import zipfile
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

Record = dict[str, Any]
Records = Sequence[Record]
MILLISECONDS = 1_790_000_000_000
EXPORT_TIME = "2026-09-21T14:13:20.000Z"
TAIL_TIME = "2026-09-21T14:13:20.000000+00:00"
QUERY_TIME = "2026-09-21 14:13:20.000"
KINDS = ["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"]
CODES = ["UNSET", "OK", "ERROR"]
IDS = ("traceId", "spanId", "parentSpanId")


def text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def indented(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2)


def lines(values: Sequence[Any], prefix: str = "", end: str = "\n") -> bytes:
    return "".join(prefix + text(value) + end for value in values).encode()


def gzipped(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=1, mtime=0)


def zstd(data: bytes) -> bytes:
    return pa.compress(data, "zstd", asbytes=True)


def batches(values: Sequence[Any], size: int = 40) -> list[Sequence[Any]]:
    return [values[at : at + size] for at in range(0, len(values), size)]


def is_span(record: Record) -> bool:
    return "startTimeUnixNano" in record


def export_task(messages: Sequence[Any]) -> bytes:
    return gzipped(lines(messages, f"{EXPORT_TIME} "))


def log_events(messages: Sequence[Any]) -> list[Record]:
    return [{"timestamp": MILLISECONDS, "message": text(message)} for message in messages]


def envelopes(messages: Sequence[Any]) -> list[Record]:
    head = {"messageType": "DATA_MESSAGE", "owner": "111122223333", "logGroup": "aws/spans", "logStream": "default"}
    return [head | {"logEvents": log_events(batch)} for batch in batches(messages)]


def firehose_records(messages: Sequence[Any]) -> list[bytes]:
    return [gzipped(orjson.dumps(envelope)) for envelope in envelopes(messages)]


def firehose(messages: Sequence[Any]) -> bytes:
    return b"".join(firehose_records(messages))


def firehose_errors(messages: Sequence[Any]) -> bytes:
    failure = {"attemptsMade": 4, "errorCode": "Lambda.FunctionError"}
    return lines([failure | {"rawData": base64.b64encode(data).decode()} for data in firehose_records(messages)])


def query_results(messages: Sequence[Any], **page: Any) -> bytes:
    stamp = {"field": "@timestamp", "value": QUERY_TIME}
    rows = [[stamp, {"field": "@message", "value": text(message)}] for message in messages]
    return indented({"results": rows, "statistics": {"recordsMatched": float(len(rows))}, "status": "Complete"} | page)


def console_csv(messages: Sequence[Any], header: Sequence[str] = ("@timestamp", "@message"), **dialect: Any) -> bytes:
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([header, *([QUERY_TIME, text(message)] for message in messages)])
    return out.getvalue().encode()


def tail_json(records: Records) -> bytes:
    return "".join(f"{TAIL_TIME} spans \n{indented(record).decode()}\n" for record in records).encode()


def parquet(rows: Records, types: dict[str, pa.DataType] | None = None, **options: Any) -> bytes:
    names = dict.fromkeys(name for row in rows for name in row)
    table = pa.table({name: pa.array([row.get(name) for row in rows], (types or {}).get(name)) for name in names})
    pq.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


def converted(value: Any, dot: str = ".") -> Any:
    """As Firehose's deserializer leaves it: every key in lower case, and perhaps with underscores for dots."""
    if isinstance(value, dict):
        return {key.lower().replace(".", dot): converted(inner, dot) for key, inner in value.items()}
    return [converted(inner, dot) for inner in value] if isinstance(value, list) else value


def string_columns(records: Records) -> list[Record]:
    return [{key: text(v) if isinstance(v, dict | list) else v for key, v in record.items()} for record in records]


def parquet_maps(records: Records, dot: str = ".") -> bytes:
    rows = converted(list(records), dot)
    maps = [[(key, text(value)) for key, value in row.get("attributes", {}).items()] for row in rows]
    rows = [row | {"attributes": pairs} for row, pairs in zip(string_columns(rows), maps, strict=True)]
    return parquet(rows, {"attributes": pa.map_(pa.string(), pa.string())})


def parquet_structs(records: Records) -> bytes:
    rows = converted(list(records))
    structs = [
        {
            "attributes": {key: text(value) for key, value in row["attributes"].items()},
            **{key: row[key] for key in ("resource", "scope", "status") if key in row},
        }
        for row in rows
    ]
    return parquet([row | nested for row, nested in zip(string_columns(rows), structs, strict=True)])


def any_value(value: Any) -> Record:
    match value:
        case None:
            return {}
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case float():
            return {"doubleValue": value}
        case list():
            return {"arrayValue": {"values": [any_value(item) for item in value]}}
        case dict():
            return {"kvlistValue": {"values": key_values(value)}}
    return {"stringValue": value}


def key_values(attributes: Record) -> list[Record]:
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def otlp_item(record: Record, encode_id: Callable[[str], str] = str) -> Record:
    item = {key: value for key, value in record.items() if key not in ("resource", "scope", "durationNano")}
    item |= {key: str(value) for key, value in item.items() if key.endswith("UnixNano")}
    item |= {key: encode_id(item[key]) for key in IDS if item.get(key)}
    item["attributes"] = key_values(record.get("attributes", {}))
    if "body" in record:
        item["body"] = any_value(record["body"])
    if "events" in record:
        item["events"] = [otlp_item(event) for event in record["events"]]
    if is_span(record):
        item["kind"] = KINDS.index(record["kind"])
        item["status"] = record["status"] | {"code": CODES.index(record["status"]["code"])}
    return item


def otlp_request(records: Records, encode_id: Callable[[str], str] = str) -> Record:
    """One request for records that are all spans or all logs."""
    signal, items = ("Spans", "spans") if is_span(records[0]) else ("Logs", "logRecords")
    resources: dict[str, dict[str, list[Record]]] = {}
    for record in records:
        scopes = resources.setdefault(text(record.get("resource", {}).get("attributes", {})), {})
        scopes.setdefault(text(record.get("scope", {})), []).append(otlp_item(record, encode_id))
    return {
        f"resource{signal}": [
            {
                "resource": {"attributes": key_values(json.loads(resource))},
                f"scope{signal}": [{"scope": json.loads(scope), items: held} for scope, held in scopes.items()],
            }
            for resource, scopes in resources.items()
        ]
    }


def otlp_requests(records: Records, encode_id: Callable[[str], str] = str, size: int = 40) -> list[Record]:
    signals = [record for record in records if is_span(record)], [record for record in records if not is_span(record)]
    return [otlp_request(batch, encode_id) for signal in signals for batch in batches(signal, size)]


def base64_id(hex_id: str) -> str:
    return base64.b64encode(bytes.fromhex(hex_id)).decode()


def otlp_messages(records: Records) -> list[bytes]:
    return [
        ParseDict(request, TracesData() if "resourceSpans" in request else LogsData(), True).SerializeToString()
        for request in otlp_requests(records, base64_id)
    ]


def framed(messages: Sequence[bytes]) -> bytes:
    return b"".join(len(message).to_bytes(4, "big") + message for message in messages)


def tempo(spans: Records) -> bytes:
    resources = otlp_request(spans, base64_id)["resourceSpans"]
    for resource in resources:
        groups = resource.pop("scopeSpans")
        resource["instrumentationLibrarySpans"] = [
            {"spans": group["spans"], "instrumentationLibrary": group["scope"]} for group in groups
        ]
    return orjson.dumps({"batches": resources})


def jaeger(spans: Records) -> bytes:
    def tags(attributes: Record) -> list[Record]:
        kept = {key: text(v) if isinstance(v, dict | list) else v for key, v in attributes.items() if v is not None}
        return [{"key": key, "value": value} for key, value in kept.items()]

    traces: dict[str, Record] = {}
    for span in spans:
        trace = traces.setdefault(span["traceId"], {"traceID": span["traceId"], "spans": [], "processes": {}})
        service = span["resource"]["attributes"]["service.name"]
        trace["processes"][service] = {"serviceName": service, "tags": tags(span["resource"]["attributes"])}
        own = {
            "otel.scope.name": span["scope"]["name"],
            "span.kind": span["kind"].lower(),
            "otel.status_code": span["status"]["code"],
            "otel.status_description": span["status"].get("message"),
        }
        parent = {"refType": "CHILD_OF", "traceID": span["traceId"], "spanID": span.get("parentSpanId")}
        logs = [
            {"timestamp": e["timeUnixNano"] // 1000, "fields": tags({"event": e["name"]} | e["attributes"])}
            for e in span.get("events", [])
        ]
        trace["spans"].append(
            {
                "traceID": span["traceId"],
                "spanID": span["spanId"],
                "operationName": span["name"],
                "references": [parent] if parent["spanID"] else [],
                "startTime": span["startTimeUnixNano"] // 1000,
                "duration": span["endTimeUnixNano"] // 1000 - span["startTimeUnixNano"] // 1000,
                "tags": tags(span["attributes"] | own),
                "logs": logs,
                "processID": service,
            }
        )
    return indented({"data": list(traces.values()), "errors": None})


def snake_case(span: Record) -> Record:
    names = {"traceId": "trace_id", "spanId": "span_id", "parentSpanId": "parent_span_id", "events": "span_events"}
    names |= {"startTimeUnixNano": "start_time", "endTimeUnixNano": "end_time"}
    return {names.get(key, key): value for key, value in span.items()}


def sdk_console(span: Record) -> Record:
    """As the Python SDK's `Span.to_json` writes it, but with the scope that it leaves out."""

    def iso(nanoseconds: int) -> str:
        whole = datetime.fromtimestamp(nanoseconds // 10**9, UTC)
        return f"{whole:%Y-%m-%dT%H:%M:%S}.{nanoseconds % 10**9 // 1000:06}Z"

    return {
        "name": span["name"],
        "context": {"trace_id": f"0x{span['traceId']}", "span_id": f"0x{span['spanId']}", "trace_state": "[]"},
        "kind": f"SpanKind.{span['kind']}",
        "parent_id": span.get("parentSpanId") and f"0x{span['parentSpanId']}",
        "start_time": iso(span["startTimeUnixNano"]),
        "end_time": iso(span["endTimeUnixNano"]),
        "status": {"status_code": span["status"]["code"], "description": span["status"].get("message")},
        "attributes": span["attributes"],
        "events": [
            {"name": event["name"], "timestamp": iso(event["timeUnixNano"]), "attributes": event["attributes"]}
            for event in span.get("events", [])
        ],
        "resource": span["resource"],
        "instrumentation_scope": span["scope"],
    }


def zipped(members: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def tarred(members: dict[str, bytes]) -> bytes:
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return gzipped(out.getvalue())


def _halves(records: Records) -> dict[str, bytes]:
    return {"task/a/000000.gz": export_task(records[::2]), "task/b/000000.gz": export_task(records[1::2])}


CONTAINERS: dict[str, Callable[[Records], bytes]] = {
    "export-task": export_task,
    "json-lines": lines,
    "json-lines-zstd": lambda records: zstd(lines(records)),
    "json-lines-windows": lambda records: b"\xef\xbb\xbf" + lines(records, end="\r\n\r\n"),
    "json-lines-utf16": lambda records: lines(records, end="\r\n").decode().encode("utf-16"),
    "json-end-to-end": lambda records: lines(records, end=""),
    "json-array": lambda records: indented(list(records)),
    "json-array-one-line": lambda records: orjson.dumps(list(records)),
    "firehose": firehose,
    "firehose-gzip-twice": lambda records: gzipped(firehose(records)),
    "firehose-decompressed": lambda records: lines(envelopes(records), end=""),
    "firehose-errors": firehose_errors,
    "parquet-envelopes": lambda records: parquet(converted(envelopes(records))),
    "parquet-messages": lambda records: parquet(log_events(records)),
    "parquet-s3-tables": lambda records: parquet([{"cwl__message": text(record)} for record in records]),
    "parquet-strings": lambda records: parquet(string_columns(converted(list(records)))),
    "parquet-maps": parquet_maps,
    "parquet-underscores": lambda records: parquet_maps(records, "_"),
    "parquet-structs": parquet_structs,
    "insights-api": query_results,
    "insights-console": lambda records: indented([{"@timestamp": QUERY_TIME, "@message": r} for r in records]),
    "insights-csv": console_csv,
    "log-viewer-csv": lambda records: console_csv(records, ("timestamp", "message")),
    "filter-log-events": lambda records: indented({"events": log_events(records), "searchedLogStreams": []}),
    "logs-tail": lambda records: lines(records, f"{TAIL_TIME} 2026/09/21/[runtime-logs]7c1d "),
    "logs-tail-short": lambda records: lines(records, f"{TAIL_TIME[:19]} "),
    "logs-tail-json": tail_json,
    "evaluate-request": lambda records: indented({"evaluationInput": {"sessionSpans": list(records)}}),
    "session-fixtures": lambda records: indented({f"s-{i}": list(batch) for i, batch in enumerate(batches(records))}),
    "otlp-json-lines": lambda records: lines(otlp_requests(records)),
    "otlp-json-document": lambda records: b"\n".join(map(indented, otlp_requests(records, base64_id, len(records)))),
    "otlp-json-zstd": lambda records: framed([zstd(orjson.dumps(request)) for request in otlp_requests(records)]),
    "otlp-protobuf": lambda records: b"".join(otlp_messages(records)),
    "otlp-protobuf-framed": lambda records: framed(otlp_messages(records)),
    "zip": lambda records: zipped(_halves(records)),
    "tar": lambda records: tarred(_halves(records)),
}
# These hold no event records. Jaeger and the SDK's console keep times only to the microsecond.
SPAN_CONTAINERS: dict[str, Callable[[Records], bytes]] = {
    "tempo": tempo,
    "jaeger": jaeger,
    "snake-case": lambda spans: indented({"session_id": "s", "spans": [snake_case(span) for span in spans]}),
    "sdk-console": lambda spans: b"\n".join(indented(sdk_console(span)) for span in spans),
}


def write_container(folder: Path, container: str, records: Records, name: str = "part") -> Path:
    """Write one file, under a name that says nothing of its form, and return the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes((CONTAINERS | SPAN_CONTAINERS)[container](records))
    return folder
