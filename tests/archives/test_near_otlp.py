"""OTLP as exporters and converters write it when they bend the specification: nothing may be lost unseen."""

import json
import re
from datetime import UTC, datetime

import pytest

from support import containers as write
from support.sampling import sampled
from support.unwrapping import numbered_spans, read, unwrapped
from tracegrade.archives import contexts
from tracegrade.archives.limits import MIB

VALUES = {
    "session.id": "s-1",
    "tokens": 7,
    "share": 0.5,
    "ok": False,
    "stops": ["a", 1],
    "in": {"trace_id": [{"x": 1}]},
}
START = 1_790_000_000 * 10**9
CONTEXT = {
    "resource": {"attributes": {"service.name": "shop", "args": ["-m", 2]}},
    "scope": {"name": "example", "version": "1", "attributes": {"tier": "gold"}},
    "traceId": "a" * 32,
    "spanId": "b" * 16,
}
SPAN = CONTEXT | {
    "parentSpanId": "c" * 16,
    "traceState": "ot=th:8",
    "droppedLinksCount": 2,
    "name": "step",
    "kind": "CLIENT",
    "startTimeUnixNano": START,
    "endTimeUnixNano": START + 10**9,
    "status": {"code": "ERROR", "message": "no stock"},
    "attributes": VALUES,
    "links": [
        {"traceId": "d" * 32, "spanId": "e" * 16, "traceState": "a=1", "flags": 256, "attributes": VALUES},
        {"traceId": "d" * 32, "spanId": "f" * 16},
    ],
    "events": [{"name": "gen_ai.choice", "timeUnixNano": START, "attributes": VALUES}],
}
LOG = CONTEXT | {"timeUnixNano": START, "eventName": "example", "attributes": VALUES, "body": {"input": VALUES}}


def request(record):
    made = json.loads(write.text(write.otlp_request([record])))
    (resource,) = next(iter(made.values()))
    (group,) = resource.get("scopeSpans") or resource["scopeLogs"]
    group["scope"]["attributes"] = write.key_values(group["scope"]["attributes"])
    for link in group.get("spans", [{}])[0].get("links", []):
        link["attributes"] = write.key_values(link.get("attributes", {}))
    return made


def bent(value, keys, change):
    """Change what stands under each of these keys, innermost first."""
    if isinstance(value, list):
        return [bent(item, keys, change) for item in value]
    if not isinstance(value, dict):
        return value
    inner = {key: bent(item, keys, change) for key, item in value.items()}
    return {key: change(item) if re.fullmatch(keys, key) else item for key, item in inner.items()}


def under(keys, change):
    return lambda made: bent(made, keys, change)


def renamed(keys, change):
    return lambda made: json.loads(re.sub(rf'"({keys})":', lambda key: f'"{change(key[1])}":', write.text(made)))


def plain(value):
    ((kind, held),) = value.items()
    if kind == "arrayValue":
        return [plain(item) for item in held["values"]]
    if kind == "kvlistValue":
        return plain_map(held["values"])
    return int(held) if kind == "intValue" else held


def plain_map(pairs):
    return {pair["key"]: plain(pair["value"]) for pair in pairs}


def snake(key):
    return re.sub("(?=[A-Z])", "_", key).lower()


def without_scopes(resource):
    return {"resource": resource["resource"], **(resource.get("scopeSpans") or resource["scopeLogs"])[0]}


LEVELS = "(resource|scope)(Spans|Logs)|spans|logRecords"
TIMES = r"\w+UnixNano"
FORMS = {
    "the specification's": lambda made: made,
    "attributes as a map": under("attributes", plain_map),
    "a map of typed values": under("attributes", lambda pairs: {pair["key"]: pair["value"] for pair in pairs}),
    "a map in a string": under("attributes", lambda pairs: json.dumps(plain_map(pairs))),
    "a map among snake_case": lambda made: renamed(r"\w+", snake)(bent(made, "attributes", plain_map)),
    "values with no type": under("attributes", lambda pairs: [p | {"value": plain(p["value"])} for p in pairs]),
    "a plain body": under("body", plain),
    "lists with no `values`": under("arrayValue|kvlistValue", lambda held: held["values"]),
    "a kvlist as a map": under("kvlistValue", lambda held: {pair["key"]: pair["value"] for pair in held["values"]}),
    "integers as doubles": under("intValue", float),
    "integers in halves": under("intValue", lambda number: {"low": int(number), "high": 0, "unsigned": False}),
    "Go's oneof": under("value|body", lambda value: {"Value": value}),
    "snake_case": renamed(r"\w+", snake),
    "snake_case inside only": renamed(r"(?!resource)\w+", snake),
    "PascalCase": renamed(r"\w+", lambda key: key[0].upper() + key[1:]),
    "times in ISO 8601": under(TIMES, lambda ns: datetime.fromtimestamp(int(ns) // 10**9, UTC).isoformat()),
    "times in milliseconds": under(TIMES, lambda ns: int(ns) // 10**6),
    "times as doubles": under(TIMES, float),
    "times in halves": under(TIMES, lambda ns: {"low": (int(ns) + 2**31) % 2**32 - 2**31, "high": int(ns) >> 32}),
    "times as seconds and nanoseconds": under(TIMES, lambda ns: divmod(int(ns), 10**9)),
    "startTime and endTime": renamed("(?:start|end)TimeUnixNano", lambda key: key.removesuffix("UnixNano")),
    "the SDK's status": under("status", lambda status: {"statusCode": "ERROR", "description": status["message"]}),
    "a resource that is its attributes": under("resource", lambda resource: plain_map(resource["attributes"])),
    "instrumentationScope": renamed("scope", lambda _: "instrumentationScope"),
    "the names before 0.15": renamed(
        "scope(?:Spans|Logs)?|logRecords",
        lambda key: key.replace("scope", "instrumentationLibrary").replace("Record", ""),
    ),
    "old names beside empty new ones": lambda made: json.loads(
        re.sub('"scope(Spans|Logs)":', r'\g<0>[],"instrumentationLibrary\1":', write.text(made))
    ),
    "records in strings": under("spans|logRecords", lambda held: [json.dumps(item) for item in held]),
    "a resource with no request": lambda made: next(iter(made.values()))[0],
    "a lone resource": under("resource(Spans|Logs)", lambda held: held[0]),
    "a lone scope": under("scope(Spans|Logs)", lambda held: held[0]),
    "a lone record": under("spans|logRecords", lambda held: held[0]),
    "no lists, in snake_case": lambda made: renamed(r"\w+", snake)(bent(made, LEVELS, lambda held: held[0])),
    "no level of scopes": under("resource(Spans|Logs)", lambda held: [without_scopes(held[0])]),
    "no request and no level of scopes": lambda made: without_scopes(next(iter(made.values()))[0]),
    "a list of resources": lambda made: next(iter(made.values())),
}


@pytest.mark.parametrize("form", sampled(FORMS, every=5))
def test_a_form_gives_the_whole_record(form):
    found, account = read(write.lines([FORMS[form](request(record)) for record in (SPAN, LOG)]))
    assert sorted(found, key=lambda record: "body" in record) == [SPAN, LOG]
    assert (account.container, account.skipped, account.rejected) == ("otlp-json", 0, 0)


def test_a_status_may_be_its_code_and_a_scope_its_name():
    (found,), _ = read(write.lines([bent(bent(request(SPAN), "status", lambda _: 2), "scope", lambda _: "example")]))
    assert (found["status"], found["scope"]) == ({"code": "ERROR"}, {"name": "example"})


def test_an_object_that_only_starts_like_a_typed_value_stays_whole():
    own = {"filter": {"int_value": 1, "field": "size"}}
    (found,), _ = read(write.lines([bent(request(SPAN), "attributes", lambda _: own)]))
    assert found["attributes"] == own


def test_no_record_takes_the_context_of_the_one_before():
    bare = {"scopeSpans": [{"spans": [write.otlp_item(LOG)]}]}
    found, _ = read(write.lines([{"resourceSpans": [*request(SPAN)["resourceSpans"], bare]}]))
    assert [("resource" in span, "scope" in span) for span in found] == [(True, True), (False, False)]


def test_a_lone_object_is_read_once_beside_lists():
    made = request(SPAN) | bent(request(LOG), "resourceLogs", lambda held: held[0])
    found, account = read(write.lines([made]))
    assert (found, account.rejected) == ([SPAN, LOG], 0)


def test_spans_outside_any_scope_are_read_beside_those_inside():
    made = write.otlp_request(spans := numbered_spans(2))
    (resource,) = made["resourceSpans"]
    resource["spans"] = [resource["scopeSpans"][0]["spans"].pop()]
    found, account = read(write.lines([made]))
    assert ([span["spanId"] for span in found], account.rejected) == ([span["spanId"] for span in spans], 0)


def test_protobuf_keeps_the_attributes_of_scopes_and_links():
    made = bent(request(SPAN), r"\w+Id", write.base64_id)
    (found,), _ = read(write.ParseDict(made, write.TracesData()).SerializeToString())
    assert found == SPAN


@pytest.mark.parametrize(
    "form",
    [
        under("attributes", lambda pairs: [f"{pair['key']}=1" for pair in pairs]),
        under("attributes", lambda _: "a=1,b=2"),
        under("arrayValue", lambda held: held | {"length": 2}),
        under("spans", lambda held: {span["spanId"]: span for span in held}),
        under("scopeSpans", lambda held: {"example": held[0]}),
        under("resourceSpans", lambda held: held[0]["scopeSpans"][0]["spans"]),
        renamed("spans", lambda _: "items"),
        renamed("scopeSpans", lambda _: "groups"),
    ],
)
def test_a_form_that_is_not_read_is_rejected(form):
    found, account = read(write.lines([form(request(SPAN))]))
    assert (found, account.rejected, account.rejected_others) == ([], 1, 0)


def test_one_misplaced_group_counts_as_a_lost_request():
    made = request(SPAN)
    groups = made["resourceSpans"][0]["scopeSpans"]
    groups += [{"scope": {"name": "idle"}}]
    assert read(write.lines([made]))[1].rejected == 0
    groups += [{"items": groups[0]["spans"]}]
    found, account = read(write.lines([made]))
    assert (found, account.rejected, account.rejected_batches) == ([SPAN], 1, 1)


@pytest.mark.parametrize("form", ["the specification's", "snake_case"])
def test_a_space_may_stand_before_each_colon(form):
    text = json.dumps(FORMS[form](request(SPAN)), indent=2, separators=(",", " : "))
    assert read(text.encode())[0] == [SPAN]


def with_resource(size, count):
    resource = {"attributes": {"service.name": "shop", "notes": "x" * size}}
    return [span | {"resource": resource, "traceId": "a" * 32} for span in numbered_spans(count)]


def one_request(spans):
    made = write.otlp_request(spans[:1], write.base64_id)
    group = made["resourceSpans"][0]["scopeSpans"][0]
    made["resourceSpans"][0]["scopeSpans"] = [group] * len(spans)
    return made


def one_jaeger_trace(spans):
    (trace,) = json.loads(write.jaeger(spans[:1]))["data"]
    return write.lines([trace | {"spans": trace["spans"] * len(spans)}])


def one_span_with_records(spans):
    events = [{"name": "example", "timestamp": START, "body": {"input": {}}}] * (len(spans) - 1)
    return write.lines([write.snake_case(spans[0] | {"events": events})])


SHARING = {
    "json": lambda spans: write.lines([one_request(spans)]),
    "json with maps": lambda spans: write.lines([bent(one_request(spans), "attributes", plain_map)]),
    "protobuf": lambda spans: write.ParseDict(one_request(spans), write.TracesData()).SerializeToString(),
    "jaeger": one_jaeger_trace,
    "span dump": one_span_with_records,
}


@pytest.mark.parametrize("form", SHARING)
def test_a_large_resource_over_many_records_is_refused_by_its_limit(form):
    found, account = read(SHARING[form](with_resource(MIB, 6000)))
    assert (found, account.rejected) == ([], 6000)
    assert "limit of 64 MiB" in account.rejected_at[0]


@pytest.mark.parametrize("form", SHARING)
def test_a_large_resource_over_few_records_is_read_in_pieces(form, monkeypatch, tmp_path):
    monkeypatch.setattr(contexts, "_BATCH_BYTES", MIB)
    (tmp_path / "input").write_bytes(SHARING[form](with_resource(MIB // 4, 9)))
    texts, (account,) = unwrapped(tmp_path / "input")
    assert [len(json.loads(text)["resource"]["attributes"]["notes"]) for text in texts] == [MIB // 4] * 9
    assert account.rejected == 0
