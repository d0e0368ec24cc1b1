"""`tracegrade compare` on the sample."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import tracegrade
from support.telemetry import Session, write_archive
from tracegrade.cli.main import app

SAMPLE = Path(__file__).parents[2] / "sample_data"


def invoke(folder, *arguments):
    places = ["--store", folder / "store", "--reports", folder / "reports"]
    return CliRunner().invoke(app, [str(each) for each in (*arguments, *places)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    assert invoke(folder, "run", SAMPLE / "before", "--name", "main").exit_code == 0
    return folder


def test_the_planted_fault_fails_the_gate_and_is_named_first(folder):
    result = invoke(folder, "compare", folder / "reports/main/baseline.json", SAMPLE / "after")
    assert result.exit_code == 1
    assert result.stdout.startswith("REGRESSED: after against main\n")
    assert "1. track_shipment is called in 0% of sessions, down from 50%. Goes with worse Builtin.Traj" in result.stdout
    assert "broken (7): late-parcel, " in result.stdout
    written = {path.name for path in (folder / "reports/main-vs-after").glob("regression.*")}
    assert written == {f"regression.{kind}" for kind in ("html", "md", "json", "xml")}


def test_a_run_passes_against_its_own_report_and_prints_json(folder):
    result = invoke(folder, "compare", folder / "reports/main", "main", "--strict", "--format", "json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["verdict"], found["paired"], found["causes"]) == (0, "passed", True, [])
    assert found["evaluators"][0].keys() >= {"evaluator", "baseline", "candidate", "delta", "p_value", "verdict"}


def test_a_misspelt_service_is_answered_with_those_that_exist(folder):
    result = invoke(folder, "compare", folder / "reports/main", "main", "--service", "order_support")
    assert result.exit_code == 3
    assert result.stdout.count("--service left out order_support.DEFAULT.") == 2
    assert "Did you mean 'order_support.DEFAULT'?" in result.stderr


def test_a_service_of_an_empty_archive_gives_no_verdict(folder, tmp_path):
    (empty := tmp_path / "empty.jsonl").write_text("{}\n")
    assert tracegrade.compare(folder / "reports/main", empty, services=["shop"], report=False).verdict == "no_verdict"


def test_a_baseline_file_of_any_name_may_be_utf_16_and_under_a_tilde(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    saved = tmp_path / "golden.json"
    saved.write_text((folder / "reports/main/baseline.json").read_text(encoding="utf-8"), encoding="utf-16")
    assert tracegrade.compare(saved, "~/golden.json", report=False).verdict == "passed"


@pytest.mark.slow
def test_two_archives_need_no_flags(tmp_path):
    result = invoke(tmp_path, "compare", SAMPLE / "before", SAMPLE / "after", "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)["causes"][0]["subject"]) == (1, "track_shipment")
    assert (tmp_path / "reports/before-vs-after/regression.html").exists()


@pytest.mark.slow
def test_an_archive_without_sessions_has_no_verdict(folder, tmp_path):
    (tmp_path / "notes.txt").write_text("no telemetry here\n")
    result = invoke(folder, "compare", "main", tmp_path / "notes.txt")
    assert result.exit_code == 3
    assert "The candidate has no sessions." in result.stdout


def test_two_archives_of_one_name_are_told_apart(tmp_path):
    sides = [write_archive(tmp_path / branch / "traces", [Session()], seed=branch) for branch in ("main", "change")]
    found = tracegrade.compare(*sides)
    before, after = tracegrade.runs()["run"]
    assert (found.baseline.name, found.candidate.name) == (before, after)
    assert found.report_folder == Path("reports", f"{before}-vs-{after}")
