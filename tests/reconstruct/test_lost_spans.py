"""A frozen runtime loses the spans that end last. What is left may be unknown, but is never wrong unannounced."""

import gzip
import json
import random
from collections import defaultdict

import pytest

from support.recordings import ROWS, expected_turns
from support.telemetry import write_records

LOSSES = {"last_spans_lost", "parent_spans_missing", "response_missing", "content_missing"}


def cut_turns(rng):
    """Each recorded turn that delegates or hands off, cut after each of its spans in turn."""
    for row in ROWS:
        records = defaultdict(list)
        for line in gzip.decompress((row / "unified.jsonl.gz").read_bytes()).splitlines():
            records[(record := json.loads(line)).get("traceId")].append(record)
        for want in expected_turns(row, "unified"):
            if want["scenario"] in ("sub_agent", "handoff"):
                own = records[want["trace_id"]]
                spans = sorted((each for each in own if "endTimeUnixNano" in each), key=lambda s: s["endTimeUnixNano"])
                for count in range(1, len(spans)):
                    trace_id, kept = rng.randbytes(16).hex(), {span["spanId"] for span in spans[:count]}
                    yield trace_id, row.name, want, [r | {"traceId": trace_id} for r in own if r.get("spanId") in kept]


@pytest.mark.slow
def test_a_cut_turn_has_its_own_response_or_a_finding(load_run, tmp_path):
    cases = {trace_id: rest for trace_id, *rest in cut_turns(random.Random(1))}
    archive = write_records(tmp_path / "cut.jsonl", [record for *_, records in cases.values() for record in records])

    turns = load_run(archive).connect().rows("select * from built_traces where is_turn")

    assert len(turns) > 500
    misread = [
        (cases[turn["trace_id"]][0], turn["response"])
        for turn in turns
        if turn["answered"] is not None
        and (turn["response"] or "").strip() != cases[turn["trace_id"]][1]["response"].strip()
        and not LOSSES & {problem["kind"] for problem in turn["problems"]}
    ]
    assert misread == []
