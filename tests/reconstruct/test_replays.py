"""The benchmarks refuse a time whose totals are wrong, so their input must stay readable as recordings are added."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

REPLAYS = Path(__file__).parents[2] / "benchmarks" / "replays.py"


@pytest.mark.slow
def test_replayed_sessions_have_their_true_totals(load_run, tmp_path):
    truth = json.loads(subprocess.check_output([sys.executable, REPLAYS, tmp_path / "export", "--sessions", "3000"]))
    db = load_run(tmp_path / "export").connect()
    for table in ("sessions", "turns", "tool_calls"):
        assert db.value(f"select count(*) from {table}") == truth[table]
