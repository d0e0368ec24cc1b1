import gzip
import json
import re
from pathlib import Path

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


def test_the_manual_explains_every_kind():
    page = (Path(__file__).parents[2] / "docs" / "findings.md").read_text(encoding="utf-8")
    assert set(re.findall(r"(?m)^\| `(\w+)`", page)) == set(finding_kinds())
