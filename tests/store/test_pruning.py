import os
import threading
from pathlib import Path

import pytest

import tracegrade
from support.telemetry import Session, write_archive
from tracegrade.report.folders import write_file
from tracegrade.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / ".tracegrade")


def add(store, name, uses=(), created_at=None, **given):
    """A run that uses a batch, a slice and a file of verdicts of each of these names."""
    with store.drafting(name, **given) as draft:
        for key in uses:
            for path in (f"staged/{key}/part", f"built/{key}/part", f"verdicts/{key}"):
                write(store.root / path)
        manifest = draft.manifest
        manifest.batches = manifest.slices = manifest.verdict_keys = list(uses)
        manifest.created_at = created_at or manifest.created_at
        manifest.report_folder = f"../reports/{name}"
        write_file(Path("reports", name, "baseline.html"), b"text")
        draft.commit()


def write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("text")
    return path


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_only_what_the_run_alone_used_goes(store, command):
    add(store, "a", ["own", "shared"])
    add(store, "a-vs-b", ["shared"])
    for path in ("a-vs-c/regression.html", "c-vs-a/regression.html", "c-vs-d/regression.html", "a/notes.txt"):
        write_file(Path("reports", path), b"text")
    write(store.root / "watch/state")
    assert command("prune", "a").stdout.startswith("a\nRemoved 1 run, and freed ")
    assert [names(store.root / part) for part in ("staged", "built", "verdicts")] == [["shared"]] * 3
    assert (names("reports"), names("reports/a")) == (["a", "a-vs-b", "c-vs-d"], ["notes.txt"])
    assert (names(store.root / "tmp"), names(store.root / "watch")) == ([], ["state"])


def test_by_age(store):
    add(store, "old", created_at="2020-01-01T00:00:00+00:00")
    add(store, "new")
    assert tracegrade.prune(older_than="30d", dry_run=True).runs == ["old"]
    assert len(store.runs()) == 2
    assert tracegrade.prune(older_than="30d").runs == ["old"]
    assert tracegrade.runs()["run"].to_list() == ["new"]


@pytest.mark.parametrize(("pruned", "left"), [([], ["second"]), (["night"], [])])
def test_replaced_run_goes_and_never_comes_back(store, pruned, left):
    add(store, "night", ["first"])
    add(store, "night", ["second"], replace=True)
    tracegrade.prune(*pruned)
    assert names(store.root / "staged") == left
    assert len(store.all_runs()) == len(names("reports")) == len(left)


def test_verdicts_of_a_killed_run_wait_for_it_to_resume(store):
    store.create()
    write(store.root / "verdicts/recent")
    os.utime(write(store.root / "verdicts/abandoned"), (0, 0))
    tracegrade.prune()
    assert names(store.root / "verdicts") == ["recent"]


@pytest.mark.parametrize("words", [["a", "typo"], ["a", "--older-than", "30"]])
def test_mistake_removes_nothing(store, command, words):
    add(store, "a")
    assert command("prune", *words).exit_code == 2
    assert (len(store.runs()), names("reports")) == (1, ["a"])


def test_folder_that_is_no_store_is_untouched(tmp_path):
    mine = [write(tmp_path / folder / "mine/file") for folder in ("staged", "built", "tmp")]
    assert tracegrade.prune(store=tmp_path).freed_bytes == 0
    assert all(path.exists() for path in mine)
    assert names(tmp_path) == ["built", "staged", "tmp"]


def test_prune_waits_for_a_run_in_progress(store):
    waiting = threading.Event()

    class Listener(tracegrade.Progress):
        def note(self, message):
            waiting.set()

    pruning = threading.Thread(target=tracegrade.prune, kwargs={"progress": Listener()})
    with store.drafting("night") as draft:
        write(store.root / "staged/new/part")
        pruning.start()
        assert waiting.wait(30)
        draft.manifest.batches = ["new"]
        draft.commit()
    pruning.join()
    assert names(store.root / "staged") == ["new"]


def test_a_pruned_run_is_not_read_as_an_empty_one():
    result = tracegrade.run(write_archive(Path("export"), [Session()]), name="monday", report=False)
    tracegrade.prune("monday")
    with pytest.raises(tracegrade.UsageError, match="the run 'monday' has been removed"):
        result.sql("select count(*) from sessions")


def test_a_comparison_with_a_runs_baseline_file_goes_with_the_run():
    export = write_archive(Path("export"), [Session()])
    tracegrade.run(export, name="v1.4+b7")
    tracegrade.run(export, name="next", against="reports/v1.4+b7/baseline.json")
    tracegrade.prune("v1.4+b7")
    assert names("reports") == ["next"]
