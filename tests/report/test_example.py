import json
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "reports" / "example"


@pytest.mark.slow
def test_the_example_can_be_rebuilt_and_tells_the_same_story(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    runpy.run_path(str(EXAMPLE / "build.py"))["write_reports"](tmp_path)
    assert len(list(tmp_path.iterdir())) == 7
    for path in tmp_path.iterdir():
        assert (EXAMPLE / path.name).exists() and str(ROOT).encode() + b"/sample_data" not in path.read_bytes()
    for folder in (tmp_path, EXAMPLE):
        comparison = json.loads((folder / "regression.json").read_bytes())
        assert (comparison["verdict"], comparison["causes"][0]["subject"]) == ("regressed", "track_shipment")
