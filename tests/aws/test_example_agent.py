import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/agent"
PYTHON = os.environ.get("EXAMPLE_AGENT_PYTHON") or (find_spec("strands") and sys.executable)


@pytest.mark.slow
@pytest.mark.skipif(not PYTHON, reason="needs the extra `example`, or EXAMPLE_AGENT_PYTHON")
def test_a_release_that_drops_a_tool_is_blocked(cli):
    Path("tracegrade.toml").write_text("[aws.invoke]\nquiet_seconds = 0.2")
    for release, change in {"before": [], "same": [], "after": ["--without", "track_shipment"]}.items():
        command = [PYTHON, EXAMPLE / "agent.py", "--port", "0", *change]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as agent:
            try:
                url = agent.stdout.readline().strip()
                options = ["--url", url, "--telemetry", "spans.jsonl", "--trials", 3, "--out", release]
                result = cli("invoke", EXAMPLE / "dataset.jsonl", *options)
            finally:
                agent.terminate()
        assert (result.exit_code, result.stderr) == (0, ""), result.output
        assert "24 sessions played" in result.stdout

    assert cli("compare", "before", "same").exit_code == 0
    result = cli("compare", "before", "after", "--format", "json")
    comparison = json.loads(result.stdout)
    assert (result.exit_code, comparison["verdict"], comparison["paired"]) == (1, "regressed", True)
    assert "track_shipment" in comparison["causes"][0]["subject"]
