import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from support.telemetry import Session, write_archive


@pytest.fixture
def own_store(shop, tmp_path):
    """A copy, as the default store."""
    return shutil.copytree(shop.store, tmp_path / ".tracegrade")


def rows(command, query):
    return json.loads(command("sql", query, "--format", "json").stdout)


def test_summary_gives_counts_scores_and_the_report(shop):
    done = shop.printed["monday"]
    assert done.exit_code == 0
    assert re.match(r"Run monday: 3 sessions .*4 turns and 4 tool calls, from 1 file\n", done.stdout)
    assert re.search(r"\nCheck.TurnAnswered +1.000 +[\d.]+ to 1.000 +4 +0 +100%\n", done.stdout)
    assert "Minimum met" in done.stdout
    assert done.stdout.endswith(f"{shop.folder}/reports/monday/baseline.html\n")
    assert (shop.folder / "reports/monday/baseline.html").exists()


def test_missed_minimum_is_exit_1(shop):
    assert shop.printed["tuesday"].exit_code == 1
    assert "Minimum missed" in shop.printed["tuesday"].stdout


def test_no_sessions_is_exit_3_and_still_stored(command, tmp_path):
    (tmp_path / "app.log").write_text('{"level": "info"}\n{"level": "warn"}\n')
    done = command("run", "app.log")
    assert done.exit_code == 3
    assert "0 telemetry records, 2 other and 0 broken entries" in done.stderr
    (file,) = rows(command, "select run, skipped, (select count(*) > 0 from findings) as explained from files")
    assert re.fullmatch(r"app-\d{8}-\d{6}", file.pop("run"))
    assert file == {"skipped": 2, "explained": True}


def test_cut_file_is_named_and_passes_no_gate(command, tmp_path):
    whole = gzip.compress((write_archive(tmp_path, [Session()] * 40) / "spans.jsonl").read_bytes())
    (tmp_path / "cut.gz").write_bytes(whole[: len(whole) * 3 // 4])
    plain = command("run", "cut.gz", "--name", "cut")
    assert plain.exit_code == 0
    assert re.search(r"incomplete: \S*cut.gz", plain.stderr)
    gated = command("run", "cut", "--min", "TurnSucceeded=0.1", "--min", "Latency=1")
    assert gated.exit_code == 3
    assert re.findall(r"Minimum ([a-z ]+):", gated.stdout) == ["not decided"] * 2


def test_stored_run_is_scored_again_and_first_of_a_series_is_stored(command, own_store):
    done = command("run", "monday", "--name", "again", "--series", "nightly", "--against", "previous")
    assert done.exit_code == 3
    assert "no previous run" in done.stderr
    assert rows(command, "select run, count(*) as turns from latest.turns group by run") == [
        {"run": "again", "turns": 4}
    ]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["nowhere"], "nowhere"),
        (["monday", "--name", "monday"], "--replace"),
        (["monday", "--name", "../up"], "cannot name a run"),
        (["monday", "--name", ""], "cannot name a run"),
        (["monday", "--min", "0.8"], "EVALUATOR=MEAN"),
        (["monday", "--min", "NoLoop=0,8"], "EVALUATOR=MEAN"),
        (["monday", "--min", "NoLoop=nan"], "finite"),
        (["monday", "--evaluator", "Corectness"], "Did you mean 'Correctness'"),
        (["monday", "--since", "21/09/2026"], "is not a time"),
        (["monday", "--against", "mondy"], "Did you mean 'monday'"),
        (["monday", "--gate", "NoLoop"], "Add --against"),
        (["monday", "--config", "absent.toml"], "absent.toml"),
        (["monday", "--nmae", "x"], "--name"),
    ],
)
def test_wrong_usage_is_exit_2_and_stores_nothing(command, own_store, words, said):
    done = command("run", *words)
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in done.stderr
    assert len(list(own_store.glob("runs/*"))) == 2


def test_dry_run_estimates_without_a_judge_or_a_run(command, own_store):
    done = command("run", "monday", "--judge", "openai:gpt-4o-mini", "--evaluator", "Helpfulness", "--dry-run")
    assert done.exit_code == 0
    assert re.search(r"\b4 (judge )?calls", done.stdout)
    assert [run["run"] for run in rows(command, "select run from runs order by run")] == ["monday", "tuesday"]


def test_pruning_a_copy_of_a_project_leaves_the_original(command, shop):
    shutil.copytree(shop.folder, "copy")
    assert command("prune", "monday", "--store", "copy/store").exit_code == 0
    assert [path.name for path in Path("copy/reports").iterdir()] == ["tuesday"]
    assert (shop.folder / "reports/monday/baseline.html").exists()
    assert "Turn 1" in command("show", "both", "--store", "copy/store").stdout


def test_runs_lists_oldest_first(in_shop, command):
    listed = json.loads(in_shop("runs", "--format", "json").stdout)
    assert [(run["run"], run["sessions"], run["complete"]) for run in listed] == [
        ("monday", 3, True),
        ("tuesday", 2, True),
    ]
    assert command("runs", "--format", "json").stdout == "[]\n"
