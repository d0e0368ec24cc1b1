"""A log message that prints cut telemetry loses nothing. Telemetry that is itself cut always counts."""

import json

import pytest

import tracegrade
from support import containers as write
from support.unwrapping import numbered_spans, read, recorded

RECORDS = recorded("strands__default", "unified")
REQUESTS = [write.text(request) for request in write.otlp_requests(RECORDS, size=5)]
OTHER = write.text(write.otlp_request(numbered_spans(20)))
CUT = OTHER[: len(OTHER) // 2]
QUOTES = {
    "an error": f"Failed to export: {CUT}",
    "cut before its first span": f"Failed to export: {OTHER[:60]}",
    "with a logger's prefix": f"[ERROR] 2026-09-21 otel.exporter - {CUT}... (9000 more characters)",
    "under a tool's prefix": f"agent-1  | Sending batch {CUT}",
    "after other braces": f'Export failed {{"attempt": 3}} body={CUT}',
    "logfmt": f'level=error msg="no answer" request={json.dumps(CUT)}',
    "a JSON log's message": json.dumps({"level": "error", "message": f"Failed to export: {CUT}"}),
    "a JSON log's field": json.dumps({"request": CUT, "msg": "Could not export"}),
    "a JSON log that is cut too": json.dumps({"level": "error", "message": f"Failed to export: {OTHER}"})[:900],
    "Docker's log": json.dumps({"log": f"Failed to export: {CUT}\n", "stream": "stderr"}),
    "one span": "Dropping span " + write.text(numbered_spans(1)[0]).rpartition(',"status"')[0],
    "an envelope": "Could not deliver " + write.text(write.envelopes(numbered_spans(9))[0])[:900],
}
LOSSES = {
    "a bare line": CUT,
    "docker compose": f"agent-1  | {CUT}",
    "cut before its first span": f"agent-1  | {OTHER[:60]}",
    "Kubernetes": f"2026-09-21T14:13:20.1Z stdout P {CUT}",
    "syslog": f"Sep 21 14:13:20 host agent[7]: {CUT}",
    "Java's logging exporter": f"[worker-1] INFO io.opentelemetry.OtlpJsonLoggingSpanExporter - {CUT}",
    "Docker's log": json.dumps({"log": CUT, "stream": "stdout"}),
    "a JSON log's whole message": json.dumps({"level": "error", "message": CUT}),
    "an API's answer": f'{{"message":"Traces were found","data":{CUT}',
    "without its start": 'Failed to find it"}}]},' + OTHER[OTHER.index('{"traceId"') :],
    "after a message in `--output text`": f"Starting the agent\t{CUT}",
    "an envelope that holds a quote": write.text(write.envelopes([QUOTES["an error"], *RECORDS])[0])[:9000],
}


def lost(account):
    return account.rejected - account.rejected_others


def run(folder, *contents):
    """Whether the run is complete, and how many spans it has."""
    (folder / "archive").mkdir()
    for number, content in enumerate(contents):
        (folder / "archive" / str(number)).write_bytes(content)
    result = tracegrade.run(folder / "archive", store=folder / "store", report=False)
    return result.run.manifest.complete, result.sql("select sum(records) from files").item()


@pytest.mark.parametrize("form", QUOTES)
@pytest.mark.parametrize("container", ["json-lines", "export-task", "firehose"])
def test_a_cut_quote_is_no_loss_and_gives_no_records(form, container):
    spans = numbered_spans(2)
    found, account = read(write.CONTAINERS[container]([spans[0], QUOTES[form], spans[1]]))
    found = [record for record in found if record != {"attempt": 3}]
    assert (found, account.cut_quotes, lost(account), account.rejected_batches) == (spans, 1, 0, 0)
    assert account.damage is None


def test_a_quote_may_be_cut_inside_a_character():
    _, account = read(QUOTES["an error"].encode() + "é".encode()[:1] + b"\n")
    assert (account.cut_quotes, lost(account)) == (1, 0)


@pytest.mark.parametrize("form", LOSSES)
def test_cut_telemetry_is_a_loss(form):
    _, account = read(write.lines([REQUESTS[0], LOSSES[form], REQUESTS[1]]))
    assert lost(account) > 0


def test_a_file_that_ends_inside_a_quote_is_cut_unless_the_logger_cut_it():
    assert read(QUOTES["an error"].encode())[1].damage
    assert not read(QUOTES["an error"].encode() + b"...")[1].damage


def test_a_small_run_is_complete_beside_any_number_of_cut_quotes(tmp_path):
    log = write.lines([*QUOTES.values()] * 9)
    assert run(tmp_path, write.lines([*REQUESTS, QUOTES["an error"]]), log) == (True, len(RECORDS))


def test_a_whole_quote_is_read_and_does_not_make_a_cut_one_a_loss(tmp_path):
    log = write.lines([REQUESTS[0], CUT], "Failed to export: ")
    assert run(tmp_path, write.lines(REQUESTS[1:]), log) == (True, len(RECORDS))


@pytest.mark.parametrize(
    "contents",
    [
        [write.lines([*REQUESTS, *[CUT] * 2 * len(REQUESTS)], "Exporting spans: ")],
        [write.lines([*REQUESTS[:3], CUT, CUT], "Exporting spans: "), write.lines(REQUESTS[3:] * 2)],
    ],
    ids=["of the run", "of one file"],
)
def test_cut_quotes_count_where_messages_carry_the_telemetry(contents, tmp_path):
    assert run(tmp_path, *contents)[0] is False
