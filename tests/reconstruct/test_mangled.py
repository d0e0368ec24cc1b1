"""Whatever is wrong inside a record, the run ends, every record is accounted for, and other turns are untouched."""

import gzip
import json
import random

import pytest

from support.mangling import mangled
from support.recordings import ROWS, expected_turns, faults, stored_turns
from support.sampling import sampled

KEYS = {"turns": "trace_id", "agents": "trace_id, agent_id"} | dict.fromkeys(
    ("spans", "tool_calls", "model_calls"), "trace_id, span_id"
)


@pytest.mark.parametrize("seed", sampled(range(1, 8), every=7))
def test_mangled_records_sink_nothing(load_run, tmp_path, seed):
    rng = random.Random(seed)
    intact, *others = rng.sample([row for row in ROWS if "traceloop" not in row.name], 16)
    files = [
        path for row in others for path in rng.choice([[row / "unified.jsonl.gz"], sorted((row / "split").iterdir())])
    ]
    records = [json.loads(line) for path in files for line in gzip.decompress(path.read_bytes()).splitlines()]
    lines = [json.dumps({"traceId": None} | _as_object(mangled(record, rng))) + "\n" for record in records]
    (tmp_path / "mangled.jsonl").write_text("".join(lines))

    db = load_run(tmp_path / "mangled.jsonl", intact / "unified.jsonl.gz").connect()

    assert db.value("select records + skipped + rejected from files where path like '%mangled.jsonl'") == len(lines)
    turns = stored_turns(db)
    assert [f for want in expected_turns(intact, "unified") for f in faults(want, turns.get(want["trace_id"]))] == []
    for table, key in KEYS.items():
        assert db.rows(f"select {key} from {table} group by {key} having count(*) > 1") == []
    assert db.value("select count(content) + count(tool_calls) from messages") > 0


def _as_object(value):
    return value if isinstance(value, dict) else {"body": value}
