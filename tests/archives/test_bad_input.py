"""Broken input is counted, named and never fatal, and what is readable around it survives."""

import bz2
import gzip
import json
import random
from pathlib import Path

import pyarrow as pa
import pytest

from support import containers as write
from support.containers import CONTAINERS, SPAN_CONTAINERS
from support.sampling import sampled
from support.unwrapping import numbered_spans, read, span_ids, unwrapped
from tracegrade.archives import streams
from tracegrade.archives.limits import MAX_RECORD_BYTES, MIB

SPANS = numbered_spans(200, text="words " * 40)
BAD_LINES = {
    "cut short": b'{"resource":{"attributes":{"service.name":"sho',
    "not UTF-8": b"\x80\x81\xfe binary",
    "binary data": b"\x00\x01\x02\x03",
    "nested deeper": b"[" * 100_000,
    "deeper than": b'{"a":' * 5_000 + b"1" + b"}" * 5_000,
    "longer than": b"x" * (MAX_RECORD_BYTES + MIB),
}


@pytest.mark.parametrize("cause", BAD_LINES)
@pytest.mark.parametrize("place", [0, 2])
def test_a_bad_line_is_rejected_with_its_place(cause, place):
    lines = [json.dumps(span).encode() for span in SPANS[:4]]
    found, account = read(b"\n".join([*lines[:place], BAD_LINES[cause], *lines[place:]]) + b"\n")
    assert found == SPANS[:4]
    assert (account.rejected, account.skipped, account.damage) == (1, 0, None)
    assert account.rejected_at[0].startswith(f"line {place + 1}: ")
    assert cause in account.rejected_at[0]


def test_every_bad_line_is_counted_but_few_are_named():
    _, account = read(b"{broken\n" * 50)
    assert (account.rejected, len(account.rejected_at)) == (50, 5)


def test_a_cut_record_is_never_closed_to_look_whole():
    span = write.snake_case(SPANS[0] | {"events": [{"name": "a"}, {"name": "b"}]})
    found, account = read(json.dumps(span).encode()[:-8])
    assert (found, account.rejected) == ([], 1)


def test_a_broken_request_among_otlp_lines_is_rejected_but_is_no_damage():
    first, second, third = (json.dumps(request).encode() for request in write.otlp_requests(SPANS[:120]))
    found, account = read(b"\n".join([first, second[: len(second) // 2], third, b""]))
    assert set(span_ids(SPANS[:55] + SPANS[80:120])) <= set(span_ids(found))
    assert (account.rejected, account.damage) == (1, None)


CUT_FORMS = [
    "export-task", "firehose", "firehose-gzip-twice", "firehose-decompressed", "json-array", "json-array-one-line",
    "insights-api", "insights-console", "insights-csv", "evaluate-request", "otlp-json-document", "otlp-protobuf",
    "otlp-json-zstd", "session-fixtures", "snake-case",
]  # fmt: skip


@pytest.mark.parametrize("container", CUT_FORMS)
def test_a_cut_file_keeps_its_readable_part(container):
    data = (CONTAINERS | SPAN_CONTAINERS)[container](SPANS)
    Path("cut").write_bytes(data[: len(data) * 7 // 10 + 3])
    texts, (account,) = unwrapped("cut")
    whole = [json.loads(text) for text in texts if text.endswith("}") and text.count("{") == text.count("}")]
    assert 80 <= len(whole) < len(SPANS)
    assert all(span["attributes"] == SPANS[0]["attributes"] for span in whole)
    assert account.damage


@pytest.mark.parametrize(
    "container",
    [
        "json-lines",
        "json-end-to-end",
        "logs-tail",
        "logs-tail-json",
        "insights-csv",
        "firehose-errors",
        "otlp-json-lines",
    ],
)
def test_plain_text_cut_anywhere_in_its_last_record_is_damage(container, tmp_path):
    data = CONTAINERS[container](numbered_spans(2, text="안녕")).rstrip()
    for lost in range(1, 140):
        (tmp_path / str(lost)).write_bytes(data[:-lost])
    assert [account for account in unwrapped(tmp_path)[1] if not account.damage] == []


def test_a_cut_member_of_a_zip_is_damage_wherever_it_stands():
    found, account = read(write.zipped({"a": write.lines(SPANS[:2])[:-9], "b": write.lines(SPANS[2:4])}))
    assert (found, "cut short" in account.damage) == ([SPANS[0], *SPANS[2:4]], True)


@pytest.mark.parametrize("container", ["firehose", "insights-api", "filter-log-events"])
def test_a_broken_message_in_a_whole_wrapper_is_no_damage(container):
    found, account = read(CONTAINERS[container]([SPANS[0], '{"events":[{"name":"a"},{"na', SPANS[1]]))
    assert (found[:2], account.rejected, account.damage) == (SPANS[:2], 1, None)


def test_a_tar_cut_between_members_or_with_a_wrong_checksum_is_damage():
    packed = write.tarred({"a": write.lines(SPANS[:1]), "b": write.lines(SPANS[1:2])})
    plain = gzip.decompress(packed)
    for lost_from in (1536, 1600):
        found, account = read(plain[:lost_from])
        assert (found, "tar" in account.damage) == (SPANS[:1], True)
    padded = write.gzipped(plain + bytes(2 * MIB))
    assert "corrupt" in read(padded[:-8] + bytes(8))[1].damage


def test_cut_zstd_keeps_its_readable_part():
    rng = random.Random(1)
    spans = [span | {"name": rng.randbytes(2000).hex()} for span in SPANS]
    data = write.zstd(write.lines(spans))
    Path("cut").write_bytes(data[: len(data) * 3 // 4])
    texts, (account,) = unwrapped("cut")
    assert len(texts) > 100
    assert "zstd" in account.damage


def test_a_wrong_gzip_checksum_is_damage():
    data = bytearray(write.export_task(SPANS))
    data[-6] ^= 1
    Path("input").write_bytes(data)
    texts, (account,) = unwrapped("input")
    assert len(texts) > 170
    assert "corrupt" in account.damage


def test_parquet_loses_only_a_corrupt_row_group_but_all_without_its_footer():
    data = write.parquet(write.log_events(SPANS), row_group_size=50)
    found, account = read(data[:4] + b"\xff" * 400 + data[404:])
    assert (found, "from row 1" in account.damage) == (SPANS[50:], True)
    found, account = read(data[:-100])
    assert (found, "footer" in account.damage) == ([], True)


@pytest.mark.parametrize("container", ["export-task", "json-lines-zstd", "zip", "parquet-messages"])
def test_a_decompression_bomb_is_stopped(container, monkeypatch):
    monkeypatch.setattr(streams, "FREE_INFLATED_BYTES", MIB)
    monkeypatch.setattr(streams, "MAX_INFLATION", 10)
    _, account = read(CONTAINERS[container]([digit * MIB for digit in "0123"]))
    assert "inflates past the limit" in account.damage


def test_an_endless_parquet_row_or_csv_cell_is_refused():
    rows = write.log_events([SPANS[0], "x" * (MAX_RECORD_BYTES + MIB), SPANS[1]])
    found, account = read(write.parquet(rows, row_group_size=1))
    assert (found, "from row 2, a record is longer" in account.damage) == (SPANS[:2], True)
    found, account = read(write.console_csv(SPANS[:2]) + b'now,"' + b"x\n" * (MAX_RECORD_BYTES + 4 * MIB))
    assert (found, "longer than" in account.damage) == (SPANS[:2], True)


def test_millions_of_empty_lines_are_refused():
    found, account = read(write.gzipped(write.lines(SPANS[:1]) + b"\n" * 50 * MIB))
    assert (found, "millions of lines" in account.damage) == (SPANS[:1], True)


def test_endless_layers_are_refused():
    data = write.lines(SPANS[:1])
    for _ in range(5):
        data = write.gzipped(data)
    assert "compressed more than" in read(data)[1].damage
    wrapped = SPANS[0]
    for _ in range(20):
        wrapped = {"data": wrapped}
    assert "wrapped more than" in read(write.lines([wrapped]))[1].rejected_at[0]


def test_a_format_that_is_not_read_is_named():
    data = write.lines(SPANS)
    assert "bzip2" in read(bz2.compress(data))[1].damage
    assert "LZ4" in read(pa.compress(data, "lz4", asbytes=True))[1].damage
    hadoop = len(data).to_bytes(4, "big") + write.framed([pa.compress(data, "snappy", asbytes=True)])
    assert "Snappy" in read(hadoop)[1].damage


@pytest.mark.parametrize(
    ("data", "sign"),
    [
        (write.query_results(SPANS[:3], statistics={"recordsMatched": 9.0}), "3 of the 9"),
        (write.query_results(SPANS[:3], statistics={"recordsMatched": 4.0}) + write.query_results(SPANS), "3 of the 4"),
        (write.query_results(SPANS[:3], status="Running"), "Running"),
        (write.query_results(SPANS[:3], nextToken="t"), "nextToken"),
        (write.indented({"events": write.log_events(SPANS[:3]), "NextToken": "t"}), "nextToken"),
        (write.indented({"events": [], "nextToken": "t"}), "nextToken"),
        (write.indented({"events": write.log_events(["x"] * 10_000), "nextForwardToken": "f/1"}), "full page"),
        (write.indented([{"@timestamp": "t", "@message": "x"}] * 10_000), "exactly 10,000"),
        (write.console_csv(["x"] * 10_000), "exactly 10,000"),
        (write.indented({"results": [[{"field": "@timestamp", "value": "t"}]]}), "did not select @message"),
        (write.console_csv(["x"], ("@timestamp", "traceId")), "did not select @message"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_cut_query_result_says_so(data, sign):
    assert sign in read(data)[1].truncation


def test_pages_that_follow_each_other_in_one_file_are_whole():
    matched = {"recordsMatched": 5.0}
    pages = [write.query_results(SPANS[:3], statistics=matched, nextToken="t")]
    pages.append(write.query_results(SPANS[3:5], statistics=matched))
    found, account = read(b"\n".join(pages))
    assert (found, account.truncation) == (SPANS[:5], None)


@pytest.mark.parametrize("seed", sampled(range(6), every=6))
def test_mangled_files_never_raise(seed, tmp_path):
    rng = random.Random(seed)
    for name, form in (CONTAINERS | SPAN_CONTAINERS).items():
        whole = form(SPANS[:6])
        for copy in range(5):
            data = bytearray(whole)
            for _ in range(rng.randint(1, 3)):
                at = rng.randrange(len(data))
                data[at : at + rng.choice([0, 1, 50])] = rng.choice([b'"', b"}", b"[", b"\n", b"", rng.randbytes(3)])
            (tmp_path / f"{name}-{copy}").write_bytes(data)
    texts, accounts = unwrapped(tmp_path)
    assert len(texts) > len(accounts)


@pytest.mark.parametrize(("fault", "cause"), [(b'" oops "', "broken"), (b"\xe9", "not UTF-8")])
def test_a_fault_inside_a_document_is_damage_and_keeps_what_came_before(fault, cause):
    spans = [*SPANS[:150], SPANS[150] | {"name": "HERE"}, *SPANS[151:]]
    found, account = read(write.indented(spans).replace(b"HERE", fault))
    assert (found, cause in account.damage) == (SPANS[:150], True)


def test_a_csv_row_in_another_encoding_is_rejected():
    found, account = read(write.console_csv([SPANS[0] | {"name": "é"}, SPANS[1]]).decode().encode("cp1252"))
    assert (found, "not UTF-8" in account.rejected_at[0]) == (SPANS[1:2], True)


def test_a_span_with_a_repeated_key_does_not_sink_the_others():
    dump = write.lines([write.snake_case(span) for span in SPANS[:3]]).replace(
        b'"name":"step"', b'"name":1,"name":2', 1
    )
    found, account = read(dump)
    assert (span_ids(found), account.rejected) == (span_ids(SPANS[1:3]), 1)


def test_a_time_out_of_range_does_not_sink_the_others():
    spans = [write.snake_case(span) for span in SPANS[:5]]
    found, account = read(write.lines([*spans[:4], spans[4] | {"start_time": "9999-01-01T00:00:00+00:00"}]))
    assert span_ids(found)[:4] == span_ids(SPANS[:4])
    assert len(found) + account.rejected == 5
