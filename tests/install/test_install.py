"""The last commit, installed as a user would, works in an empty folder with its checkout gone."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def call(*words, exits=0, **given):
    done = subprocess.run(words, capture_output=True, text=True, **given)
    assert done.returncode == exits, done.stdout[-2000:] + done.stderr[-2000:]
    return done


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_install(tmp_path, monkeypatch, route):
    checkout, python = tmp_path / "checkout", tmp_path / "venv/bin/python"
    call("git", "clone", "-q", ROOT, checkout)
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    if route == "wheel":
        call(python, "-m", "pip", "wheel", "--no-deps", checkout)
    wanted = next(tmp_path.glob("*.whl")) if route == "wheel" else f"git+{checkout.as_uri()}"
    call(python, "-m", "pip", "install", "--no-compile", wanted)
    shutil.rmtree(checkout)
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")

    command, before, after = python.with_name("tracegrade"), ROOT / "sample_data/before", ROOT / "sample_data/after"
    call(command, "init")
    assert "70 sessions" in call(command, "run", before, "--name", "before").stdout
    assert "track_shipment" in call(command, "compare", "before", after, exits=1).stdout
    assert "REGRESSED" in call(command, "demo").stdout
    assert Path("reports/demo-before-vs-demo-after/regression.html").stat().st_size > 10_000
    assert "track_shipment" in call(command, "sql", "tool_changes").stdout
    assert "70" in call(command, "sql", input="select count(*) from latest.sessions;").stdout
    completing = {"_TRACEGRADE_COMPLETE": "complete_bash", "COMP_WORDS": "tracegrade doc", "COMP_CWORD": "1"}
    assert call(command, env=completing).stdout == "doctor\n"
    assert "tracegrade[openai]" in call(command, "run", "before", "--judge", "openai:gpt-4o-mini", exits=2).stderr
    assert list(tmp_path.glob("venv/lib/*/site-packages/tracegrade/py.typed"))
    shutil.rmtree(tmp_path / "venv")
