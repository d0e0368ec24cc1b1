"""Records as other tools print, quote and wrap them."""

import base64
import json
import re

import pytest

from support import containers as write
from support.unwrapping import numbered_spans, read, span_ids

SPANS = numbered_spans(6, text='안녕 "you"')
SPANS[1]["status"] = {"code": "ERROR", "message": "no stock"}
MESSAGES = [write.text(span) for span in SPANS]
PRINTED = [write.indented(write.sdk_console(span)) for span in SPANS]
ROWS = write.console_csv(SPANS)


def snake_cased(request):
    return re.sub(r'"\w+":', lambda key: re.sub("(?=[A-Z])", "_", key[0]).lower(), write.text(request)).encode()


VARIANTS = {
    "aws --query events[].message": write.indented(["Starting", *MESSAGES]),
    "the same on one line": write.lines([["Starting", *MESSAGES]]),
    "the same with --output text": "\t".join(MESSAGES).encode() + b"\n",
    "aws --output text": write.lines(SPANS, "EVENTS\t39918\t1790000002000\tspans\t", "\t1790000001123\n"),
    "jq without -r": write.lines([json.dumps(message) for message in MESSAGES]),
    "tail in colour": write.lines(SPANS, f"\x1b[32m{write.TAIL_TIME}\x1b[0m \x1b[36mspans\x1b[0m "),
    "tail of a stream with brackets": write.lines(SPANS, f"{write.TAIL_TIME} [runtime-logs]7c1d "),
    "docker compose logs": write.lines(SPANS, "agent-1  | "),
    "the console's Markdown": b"| @timestamp | @message |\n| --- | --- |\n" + write.lines(SPANS, "| now | ", " |\n"),
    "carriage returns": write.lines(SPANS, end="\r"),
    "lines taken from a list": write.lines(SPANS, end=",\n"),
    "Insights with more fields": write.indented([{"@message": span} | span | {"attributes": None} for span in SPANS]),
    "Insights with an id first": write.indented([{"traceId": span["traceId"], "@message": span} for span in SPANS]),
    "a list under a warning": b"Warning: Python 3.8 is deprecated\n\n" + write.indented(SPANS),
    "Parquet with more columns": write.parquet(
        [{"traceid": span["traceId"], "starttimeunixnano": 1, "message": write.text(span)} for span in SPANS]
    ),
    "beside a name": write.indented({"name": "monday", "records": SPANS}),
    "beside a status": write.lines([{"status": "ok", "data": SPANS}]),
    "beside a message": write.lines([{"message": "ok", "data": SPANS}]),
    "beside a context": write.lines([{"context": {}, "attributes": {}, "records": SPANS}]),
    "under events": write.lines([{"events": SPANS}]),
    "under batches": write.lines([{"batches": [SPANS]}]),
    "OTLP with protobuf's names": snake_cased(write.otlp_request(SPANS)),
    "OTLP through Firehose's conversion": write.parquet([write.converted(write.otlp_request(SPANS))]),
    "several records in one failure": write.lines([{"rawData": base64.b64encode(write.lines(SPANS)).decode()}]),
    "CSV with an unnamed column": write.console_csv(SPANS, ("", "@message")),
    "CSV with headings in words": write.console_csv(SPANS, ("Time (UTC)", "Message")),
    "CSV with a title": b"\xef\xbb\xbfMonday,\r\n,\r\n" + ROWS,
    "CSV with no header": ROWS.partition(b"\n")[2],
    "console exporter and stray quotes": b'\nA 5" screen :-]\n'.join(PRINTED),
    "console exporter after a streamed reply": b"".join(b" Done." + span + b"\n" for span in PRINTED),
    "to_json end to end": b"".join(PRINTED),
    "pzstd": b"\x50\x2a\x4d\x18\x04\0\0\0size" + write.zstd(write.lines(SPANS)),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_every_span(variant):
    found, account = read(VARIANTS[variant])
    assert [span_id.removeprefix("0x") for span_id in span_ids(found)] == span_ids(SPANS)
    assert all(span["attributes"] == SPANS[0]["attributes"] for span in found)
    assert {span["scope"]["name"] for span in found} == {"example"}
    assert (account.rejected, account.damage, account.truncation) == (0, None, None)


def test_a_log_line_that_only_names_its_trace_is_skipped():
    found, account = read(write.lines(['INFO {"trace_id": "ab", "span_id": "cd", "text": "hi"}', "def main() {"]))
    assert (found, account.skipped, account.rejected) == ([], 2, 0)


def test_a_record_that_lost_its_start_is_rejected():
    found, account = read(write.lines(SPANS)[MESSAGES[0].index('"spanId"') - 9 :])
    assert ([span for span in found if "spanId" in span], account.rejected) == (SPANS[1:], 1)
