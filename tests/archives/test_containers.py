"""Every container gives back the records that went in."""

import base64
import gzip
import json
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from support import containers as write
from support.containers import CONTAINERS, SPAN_CONTAINERS
from support.unwrapping import numbered_spans, read, recorded, span_ids, unwrapped

AWKWARD = 'a "quoted" \\ back\\\\slash\\", {[}] }{"key": 안녕 🙂\r\n\u2028 \x01 line'
STDOUT = "Handler failed:\n  File \"app.py\", line 3\n{'python': 'dict'}\n[{'role': 'user'}]\n[INFO] done"
NESTED = {"list": [1, 2.5, True, None, "x", [], {}], "map": {"deep": [{"text": AWKWARD}]}, "empty": ""}


@pytest.fixture(scope="module")
def records():
    real = recorded("strands__default")[::9] + recorded("langgraph__openinference", "unified")[:12]
    return real + numbered_spans(2, **{"input.value": AWKWARD, "nested.value": NESTED})


def essence(record, *, as_text=False, time_unit=1):
    """What every container must keep."""

    def flat(attributes):
        return {key: write.text(value) if as_text else value for key, value in attributes.items()}

    def hex_id(name):
        found = (record.get(name) or "").removeprefix("0x")
        return base64.b64decode(found).hex() if found.endswith("=") else found

    times = [record.get(f"{name}UnixNano", 0) // time_unit for name in ("startTime", "endTime", "time")]
    kept = {
        "ids": [hex_id(name) for name in write.IDS],
        "times": times,
        "names": [record.get("name"), record.get("kind"), record["scope"]["name"]],
        "service": record["resource"]["attributes"]["service.name"],
        "status": record.get("status"),
        "attributes": flat(record.get("attributes", {})),
        "events": [[event["name"], flat(event["attributes"])] for event in record.get("events", [])],
        "body": record.get("body"),
    }
    return json.dumps(kept, sort_keys=True)


@pytest.mark.parametrize("container", [name for name in CONTAINERS if name != "parquet-underscores"])
def test_a_container_gives_back_its_records(container, records):
    found, account = read(CONTAINERS[container](records))
    as_text = container in ("parquet-maps", "parquet-structs")
    got, wanted = (sorted(essence(record, as_text=as_text) for record in side) for side in (found, records))
    if container in ("parquet-strings", "parquet-maps", "parquet-structs"):
        got, wanted = (
            sorted(json.dumps(json.loads(e.lower()), sort_keys=True) for e in side) for side in (got, wanted)
        )
    assert got == wanted
    assert (account.skipped, account.rejected, account.damage, account.truncation) == (0, 0, None, None)


@pytest.mark.parametrize("container", SPAN_CONTAINERS)
def test_a_span_export_gives_back_its_spans(container, records):
    spans = [record for record in records if write.is_span(record)]
    found, account = read(SPAN_CONTAINERS[container](spans))
    options = {"as_text": container == "jaeger", "time_unit": 1000 if container in ("jaeger", "sdk-console") else 1}
    assert sorted(essence(span, **options) for span in found) == sorted(essence(span, **options) for span in spans)
    assert account.container == {"snake-case": "span-dump", "sdk-console": "span-dump"}.get(container, container)


def test_files_of_all_forms_are_read_together_and_named_by_content(tmp_path):
    names = {
        "export-task": "export-task", "firehose": "firehose", "firehose-errors": "firehose-errors",
        "filter-log-events": "log-events", "insights-console": "logs-insights", "insights-csv": "csv",
        "json-array": "json", "json-lines": "json-lines", "logs-tail": "logs-tail", "otlp-json-lines": "otlp-json",
        "otlp-protobuf": "otlp-protobuf", "parquet-messages": "parquet", "evaluate-request": "evaluate-request",
    }  # fmt: skip
    for form in names:
        write.write_container(tmp_path, form, numbered_spans(3), name=form)
    texts, accounts = unwrapped(tmp_path)
    assert len(texts) == 3 * len(names)
    assert [account.container for account in accounts] == [names[form] for form in sorted(names)]


@pytest.mark.parametrize(
    ("container", "skipped"), [("export-task", 5), ("json-lines", 5), ("firehose", 1), ("insights-csv", 1)]
)
def test_standard_output_among_records_is_skipped(container, skipped):
    spans = numbered_spans(2)
    found, account = read(CONTAINERS[container]([spans[0], STDOUT, spans[1]]))
    assert (found, account.skipped, account.rejected) == (spans, skipped, 0)


def test_lower_cased_and_underscored_keys_are_restored():
    attributes = {
        "ai.toolCall.name": "find",
        "gen_ai.usage.input_tokens": "7",
        "gen_ai.completion.0.tool_calls.0.name": "find",
        "llm.input_messages.10.message.tool_call_id": "c-1",
        "llm.input_messages.0.message.contents.0.message_content.text": "Hi",
        "llm.output_messages.0.message.tool_calls.11.tool_call.id": "c-2",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "find",
        "llm.output_messages.0.message.function_call_arguments_json": "{}",
        "llm.tools.0.tool.json_schema": '{"session_id":1}',
        "tool.name": "find",
    }
    (span,) = numbered_spans(1, **attributes)
    span["body"] = {"content": [{"toolUse": {"input": {"session_id": "the user's own"}}}]}
    (found,), _ = read(write.parquet_maps([span], dot="_"))
    assert {key: found[key] for key in span} == span


def test_an_underscored_key_beside_dotted_ones_is_the_users_own():
    (found,), _ = read(write.parquet_maps(numbered_spans(1, session_id="mine")))
    assert found["attributes"] == {"session.id": "s-1", "session_id": "mine"}


@pytest.mark.parametrize(
    ("written", "nanoseconds"),
    [
        (1_790_000_000_123_456_789, 1_790_000_000_123_456_789),
        ("1790000000123456789", 1_790_000_000_123_456_789),
        (1_790_000_000_123_456, 1_790_000_000_123_456_000),
        (1_790_000_000_123, 1_790_000_000_123_000_000),
        (1_790_000_000.125, 1_790_000_000_125_000_000),
        ("2026-09-21T14:13:20.123456789Z", 1_790_000_000_123_456_789),
        ("2026-09-21T16:13:20.5+02:00", 1_790_000_000_500_000_000),
    ],
)
def test_times_in_any_unit_become_nanoseconds(written, nanoseconds):
    (found,), _ = read(write.lines([{"trace_id": "a" * 32, "span_id": "b" * 16, "start_time": written}]))
    assert found["startTimeUnixNano"] == nanoseconds


def test_integer_ids_become_hex():
    span = numbered_spans(1)[0] | {"traceId": 2**127 + 11, "spanId": 255, "parentSpanId": -2}
    (found,), _ = read(json.dumps(span).encode())
    assert [found[name] for name in write.IDS] == ["8" + "0" * 30 + "b", "0" * 14 + "ff", "f" * 15 + "e"]


def test_a_body_inside_a_string_becomes_an_object():
    body = {"input": {"messages": [{"role": "user", "content": "Hi"}]}}
    record = {"traceId": "a" * 32, "spanId": "b" * 16, "timeUnixNano": 1_790_000_000 * 10**9, "attributes": {}}
    found, _ = read(write.lines([record | {"body": json.dumps(body)}, record | {"body": "{not JSON"}]))
    assert [each["body"] for each in found] == [body, "{not JSON"]


def test_event_records_among_a_dumps_span_events_are_records():
    event = {"event_name": "example", "timestamp": 1_790_000_000 * 10**9, "body": {"output": {"messages": []}}}
    (span, record), _ = read(write.lines([write.snake_case(numbered_spans(1)[0] | {"events": [event]})]))
    assert "events" not in span
    assert (record["spanId"], record["eventName"], record["body"]) == (span["spanId"], "example", event["body"])


def test_flattened_otlp_in_parquet_with_binary_ids_and_timestamps():
    row = {
        "traceId": bytes(range(16)),
        "spanId": b"abcdefgh",
        "kind": 2,
        "start_time": datetime(2026, 9, 21, 14, 13, 20, 5, UTC),
        "scopeName": "example",
        "resourceAttributes": write.key_values({"service.name": "shop"}),
        "attributes": write.key_values({"session.id": "s-1", "count": 3, "reasons": ["stop"]}),
    }
    (found,), _ = read(write.parquet([row], {"traceId": pa.binary(16)}))
    assert found == {
        "resource": {"attributes": {"service.name": "shop"}},
        "scope": {"name": "example"},
        "traceId": bytes(range(16)).hex(),
        "spanId": b"abcdefgh".hex(),
        "kind": "SERVER",
        "startTimeUnixNano": 1_790_000_000_000_005_000,
        "status": {"code": "UNSET"},
        "attributes": {"session.id": "s-1", "count": 3, "reasons": ["stop"]},
    }


def test_a_struct_keeps_awkward_keys_and_drops_those_of_other_rows():
    spans = [numbered_spans(1, **{key: "1"})[0] for key in ("it's", 'say "hi"', "a\\b")]
    found, _ = read(write.parquet(spans))
    assert [span["attributes"] for span in found] == [span["attributes"] for span in spans]


def test_records_are_found_under_wrappers_of_the_users_own():
    spans = numbered_spans(4)
    wrapped = [
        {"received": 1, "data": write.otlp_request(spans[:1])},
        [{"timestamp": "yesterday", "raw": spans[1]}],
        {"traceId": spans[2]["traceId"], "spans": spans[2:3]},
        {"message": json.dumps(spans[3])},
    ]
    assert span_ids(read(write.lines(wrapped))[0]) == span_ids(spans)


def test_other_objects_are_passed_on_for_the_stage_to_explain():
    others = [{"resource_arn": "arn", "trace_id": "a" * 32}, {"schemaType": "ModelInvocationLog"}, {"price": 1.5}]
    assert read(write.lines(others))[0] == others


def test_half_a_surrogate_pair_does_not_sink_its_request():
    request = write.lines(write.otlp_requests(numbered_spans(3, text="cut HERE"))).replace(b"HERE", b"\\ud83d")
    found, account = read(request)
    assert ([span["attributes"]["text"] for span in found], account.rejected) == (["cut "] * 3, 0)


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_csv_as_a_spreadsheet_saves_it(delimiter):
    spans = numbered_spans(2, text=AWKWARD)
    assert read(b"\xef\xbb\xbf" + write.console_csv(spans, delimiter=delimiter))[0] == spans


def test_gzip_members_may_have_line_breaks_between_them():
    spans = numbered_spans(90)
    found, account = read(b"\n".join(write.firehose_records(spans)) + b"\n")
    assert (found, account.damage) == (spans, None)


def test_an_empty_file_holds_nothing():
    for data in (b"", gzip.compress(b""), b"\xef\xbb\xbf\r\n\r\n"):
        found, account = read(data)
        assert (found, account.skipped, account.rejected, account.damage) == ([], 0, 0, None)
