import gzip
import json
import re
from pathlib import Path

import pytest

from support import containers as write
from support.sampling import sampled
from support.telemetry import Session, records
from tracegrade.reconstruct.findings import finding_kinds

RUNTIME_LOG = {"resource_arn": "arn:aws:bedrock-agentcore:::runtime/a", "trace_id": "a" * 32, "request_payload": {}}
INVOCATION_LOG = {"schemaType": "ModelInvocationLog", "modelId": "a-model"}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def found(run):
    return {row["kind"]: row for row in run.connect().rows("select * from findings")}


def test_logs_that_cannot_be_scored_are_named(load_run, tmp_path):
    (tmp_path / "logs").write_text(lines(RUNTIME_LOG, RUNTIME_LOG, INVOCATION_LOG) + "plain text\n")
    counts = {kind: row["count"] for kind, row in found(load_run(tmp_path / "logs")).items()}
    assert counts == {"no_telemetry": 4, "runtime_logs": 2, "invocation_logs": 1}


def test_broken_lines_and_cut_files_are_placed(load_run, tmp_path):
    (tmp_path / "broken").write_text(lines(*records([Session()])) + '{"traceId": "a", "na\n')
    packed = gzip.compress(lines(*records([Session() for _ in range(200)], seed="cut")).encode())
    (tmp_path / "cut").write_bytes(packed[: len(packed) // 2])
    run = load_run(tmp_path / "broken", tmp_path / "cut")
    findings = found(run)
    assert findings["entries_rejected"]["example"].startswith(f"{tmp_path / 'broken'}: line 3: ")
    assert findings["file_damaged"]["subject"] == str(tmp_path / "cut")
    assert not run.manifest.complete
    assert run.connect().value("select count(*) from sessions") > 50


RECORDS = list(records([Session() for _ in range(150)]))
TEXTS = [write.text(record) for record in RECORDS]
REQUESTS = [write.text(request) for request in write.otlp_requests(RECORDS, size=2)]
CHATTER = [
    "{ level: 'info', msg: 'started' }",
    '{"level": "info", "trace_id": "ab", "span_id": "cd", "msg": "said "hi""}',
    '{"name": "app", "status": NaN, "took": 3s}',
    '{"trace_id": "ab", "start_time": 1790000000, "msg": "served"}',
    '{"trace_id": "ab", "name": "app.timing", "start_time": 1790000000}',
    '{"trace_id": "ab", "attributes": ["colour", "size"]}',
    '{"msg": "tool returned", "rawData": {"order": 17}}',
    '{"body": "hello"} -> 200 OK',
    '{"resourceMetrics": [{"dataPoints": [{"startTimeUnixNano": 1, "exemplars": [{"traceId": "ab"}]}]}]}',
    "\0\1\2",
]


def cut(texts, every, at=60):
    return [text if number % every else text[:at] for number, text in enumerate(texts, 1)]


LOSSES = {
    "a tenth of the lines": ([write.export_task(cut(TEXTS, 10))], False),
    "a tenth of the messages in envelopes": ([write.firehose(cut(TEXTS, 10))], False),
    "a tenth in another encoding": (
        [write.lines(TEXTS) + write.lines(TEXTS[::10]).replace(b"name", b"n\xe4me")],
        False,
    ),
    "a tenth without ids": ([write.lines(RECORDS + [each | {"spanId": ""} for each in RECORDS[::10]])], False),
    "two of three": ([write.lines([TEXTS[0], TEXTS[1][:60], TEXTS[2][:60]])], False),
    "one large request of a few": (
        [write.lines(cut(map(write.text, write.otlp_requests(RECORDS, size=100)), 3)[:4])],
        False,
    ),
    "a prefixed request, cut before its first span": ([write.lines([*TEXTS, f"app | {REQUESTS[0][:60]}"])], False),
    "all of a small file": ([write.lines(TEXTS * 4), write.lines(cut(TEXTS[:6], 1))], False),
    "a few strays": ([write.lines(TEXTS[:60] + cut(TEXTS[:5], 1))], True),
    "under one in a hundred": ([write.lines(cut(TEXTS * 4, 110))], True),
    "one small request of many": ([write.lines([REQUESTS[0][:60], *REQUESTS])], True),
    "a chatty log": ([write.export_task(TEXTS[:20] + CHATTER * 200), write.lines(CHATTER * 200)], True),
}


@pytest.mark.parametrize("loss", sampled(LOSSES, every=4))
def test_only_a_material_share_of_broken_telemetry_leaves_a_run_incomplete(loss, load_run, tmp_path):
    contents, is_complete = LOSSES[loss]
    paths = [tmp_path / f"part-{number}" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    run = load_run(*paths)
    assert "entries_rejected" in found(run)
    assert (run.manifest.complete, "file_damaged" not in found(run)) == (is_complete, is_complete)


def test_an_incomplete_run_states_its_loss_and_the_limit(load_run, tmp_path):
    (tmp_path / "part").write_bytes(write.lines(cut(TEXTS[:100], 5)))
    assert load_run(tmp_path / "part").manifest.incomplete_reasons == [
        f"{tmp_path / 'part'}: 20 of its telemetry entries are broken (line 5: the JSON is cut short or broken); "
        "about 20.0% of the run's telemetry is lost, and the limit is 1%"
    ]


def test_the_manual_explains_every_kind():
    page = (Path(__file__).parents[2] / "docs" / "findings.md").read_text(encoding="utf-8")
    assert set(re.findall(r"(?m)^\| `(\w+)`", page)) == set(finding_kinds())
