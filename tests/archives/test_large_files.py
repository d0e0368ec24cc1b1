"""Batches, windows and blocks end at arbitrary places. Shrinking them puts those places inside small files."""

import json
import random

import pytest

from support.containers import CONTAINERS, SPAN_CONTAINERS, indented, lines, otlp_request
from support.unwrapping import numbered_spans, read, span_ids
from tracegrade.archives import FileAccount, brackets, csv_rows, documents, list_files, parquet_rows, streams
from tracegrade.archives import lines as line_reader
from tracegrade.archives import unwrap as unwrapping

SPANS = numbered_spans(300, text='\\"}{ ]\\\\' * 20)


@pytest.fixture
def small_buffers(monkeypatch):
    for module, name, size in [
        (streams, "_CHUNK_BYTES", 4099),
        (line_reader, "_BATCH_BYTES", 30_000),
        (line_reader, "_SCAN_BYTES", 1021),
        (line_reader, "MAX_RECORD_BYTES", 40_000),
        (documents, "_FIRST_WINDOW_BYTES", 15_000),
        (documents, "_WINDOW_BYTES", 80_000),
        (brackets, "_BLOCK_BYTES", 1024),
        (csv_rows, "_BLOCK_BYTES", 10_007),
        (parquet_rows, "_BATCH_BYTES", 50_000),
    ]:
        monkeypatch.setattr(module, name, size)


FORMS = [
    "export-task", "json-end-to-end", "json-array", "json-array-one-line", "firehose", "firehose-decompressed",
    "logs-tail-json", "insights-api", "insights-csv", "evaluate-request", "session-fixtures", "otlp-json-document",
    "parquet-messages", "jaeger",
]  # fmt: skip


@pytest.mark.parametrize("container", FORMS)
def test_no_record_is_lost_or_repeated_at_a_boundary(container, small_buffers):
    found, account = read((CONTAINERS | SPAN_CONTAINERS)[container](SPANS))
    assert sorted(span["startTimeUnixNano"] // 1000 for span in found) == [
        s["startTimeUnixNano"] // 1000 for s in SPANS
    ]
    assert {(span["scope"]["name"], span["resource"]["attributes"]["service.name"]) for span in found} == {
        ("example", "shop")
    }
    assert all(span["attributes"] == SPANS[0]["attributes"] for span in found)
    assert (account.skipped, account.rejected, account.damage, account.truncation) == (0, 0, None, None)


@pytest.mark.parametrize("scope", ["scope", "instrumentation_library"])
def test_a_request_in_pieces_keeps_a_context_in_any_place_or_spelling(scope, small_buffers):
    (resource,) = otlp_request(SPANS[:60])["resourceSpans"]
    (group,) = resource["scopeSpans"]
    groups = [{scope: group["scope"], "spans": group["spans"]}]
    found, _ = read(indented({"resourceSpans": [{"scopeSpans": groups, "resource": resource["resource"]}]}))
    assert found == SPANS[:60]


@pytest.mark.parametrize("scope", ["scope", "instrumentationLibrary"])
def test_a_request_that_states_its_context_first_is_read_in_small_pieces(scope, small_buffers):
    (resource,) = otlp_request(SPANS)["resourceSpans"]
    (group,) = resource["scopeSpans"]
    text = lines([{"resourceSpans": resource | {"scopeSpans": {scope: group["scope"], "spans": group["spans"]}}}])
    chunks = (text[at : at + 777] for at in range(0, len(text), 777))
    assert max(map(len, documents.split_documents(chunks))) < 20_000
    found, account = read(text)
    assert (found, account.rejected) == (SPANS, 0)


def test_a_request_without_scopes_keeps_a_resource_that_comes_last(small_buffers):
    (resource,) = otlp_request(SPANS[:60])["resourceSpans"]
    found, _ = read(lines([{"resourceSpans": [resource["scopeSpans"][0] | {"resource": resource["resource"]}]}]))
    assert found == SPANS[:60]


def test_lines_after_one_too_long_to_hold_keep_their_numbers(small_buffers):
    found, account = read(lines([SPANS[0], {"spans": SPANS[1:-1]}, "{broken", SPANS[-1]]))
    assert span_ids(found) == span_ids(SPANS)
    assert account.rejected_at[0].startswith("line 3: ")


def test_frames_are_bounded_and_say_where_each_record_stood(tmp_path, monkeypatch):
    monkeypatch.setattr(unwrapping, "_FRAME_BYTES", 20_000)
    for name, spans in (("a", SPANS[:100]), ("b", SPANS[100:])):
        (tmp_path / name).write_bytes(lines(spans))
    frames = list(unwrapping.unwrap(list_files([tmp_path], scratch=tmp_path).files, [FileAccount(), FileAccount()]))
    assert max(frame["record"].str.len_bytes().sum() for frame in frames) < 40_000
    places = [(file, position, json.loads(record)) for frame in frames for file, position, record in frame.rows()]
    assert places == [(int(n >= 100), n + 1 - 100 * (n >= 100), span) for n, span in enumerate(SPANS)]


def test_documents_are_split_where_a_json_parser_would(small_buffers):
    rng = random.Random(7)
    values = [["".join(rng.choices('\\\\\\"{}[]a', k=rng.randrange(90)))] for _ in range(2000)]
    text = "".join(map(json.dumps, values)).encode()
    chunks = (text[at : at + 777] for at in range(0, len(text), 777))
    assert [json.loads(part) for part in documents.split_documents(chunks)] == values
