import os
import stat
import subprocess

import pytest

from tracegrade.errors import TracegradeError, UsageError
from tracegrade.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def add(store, name, **given):
    with store.drafting(name, **given) as draft:
        return draft.commit()


def test_run_appears_only_when_committed(store):
    with pytest.raises(KeyError), store.drafting("lost"):
        raise KeyError
    with store.drafting("kept") as draft:
        assert store.runs() == []
        draft.commit()
    assert [run.name for run in store.runs()] == ["kept"]
    assert not list(store.root.glob("tmp/*"))


def test_replaced_run_stays_until_its_successor_is_stored(store):
    first = add(store, "night")
    with store.drafting("night", replace=True) as draft:
        assert store.run("night").folder == first.folder
        second = draft.commit()
    assert [run.folder for run in store.runs()] == [second.folder]


def test_order_survives_a_clock_set_back(store):
    add(store, "early").folder.rename(store.root / "runs" / "20990101T000000000000-0")
    add(store, "late")
    assert store.run().name == "late"


def test_name_in_progress_is_taken(store):
    with store.drafting("night"):
        with pytest.raises(UsageError, match="--replace"):
            add(store, "night")
        with pytest.raises(UsageError, match="letter case"):
            add(store, "Night", replace=True)
        assert [add(store, "night", numbered=True).name for _ in range(2)] == ["night-2", "night-3"]


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "/a", "a\\b", "-a", "a\n", "previous", "가" * 34])
def test_bad_name_is_refused(store, name):
    with pytest.raises(UsageError, match="cannot name a run"):
        add(store, name)
    assert not store.root.exists()


def test_a_spill_folder_goes_as_soon_as_no_query_is_open(store):
    store.create()
    reader = Store(store.root)
    (spill := reader.spill_folder()).mkdir()
    store.clear_leftovers()
    assert spill.exists()
    del reader
    store.clear_leftovers()
    assert not spill.exists()


def test_leftovers_go_and_live_work_stays(store):
    with store.drafting("live") as live:
        store.spill_folder()
        for name in ("draft-killed", "discarded-1", "spill-old", "spill-new"):
            (store.root / "tmp" / name).mkdir()
        (store.root / "tmp/draft-killed/name").write_text("night")
        os.utime(store.root / "tmp/spill-old", (0, 0))
        add(store, "night")
        assert {path.name for path in store.root.glob("tmp/*")} == {live.scratch.name, "spill-new"}


@pytest.mark.parametrize("exists", [False, True])
def test_store_is_private_and_ignored_by_git(tmp_path, exists):
    if exists:
        (tmp_path / "store").mkdir(mode=0o755)
    add(Store(tmp_path / "store"), "night")
    assert stat.S_IMODE((tmp_path / "store").stat().st_mode) == 0o700
    subprocess.run(["git", "init", "-q"], check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_folder_with_other_things_is_left_as_it_is(tmp_path):
    (tmp_path / "tmp/mine").mkdir(parents=True)
    (tmp_path / "format").write_text("A4")
    tmp_path.chmod(0o755)
    add(Store(tmp_path), "night")
    assert Store(tmp_path).run().name == "night"
    assert {path.name for path in tmp_path.iterdir()} == {"tmp", "format", ".tracegrade"}
    assert (tmp_path / "tmp/mine").exists()
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755


def test_store_whose_making_was_cut_short_is_finished(tmp_path):
    (tmp_path / "format").touch()
    assert add(Store(tmp_path), "night").store.root == tmp_path


def test_newer_format_is_refused_by_name(store):
    store.create()
    (store.root / "format").write_text("99\n")
    with pytest.raises(UsageError, match="has format 99"):
        Store(store.root)


def test_file_is_no_store(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="is a file"):
        Store(tmp_path / "file")
    with pytest.raises(TracegradeError, match="cannot make the store"):
        Store(tmp_path / "file/store").create()


def test_damaged_run_is_named(store):
    run = add(store, "night")
    (store.root / "runs/.DS_Store").touch()
    assert len(store.runs()) == 1
    (run.folder / "manifest.json").write_text("{")
    with pytest.raises(TracegradeError, match=run.folder.name):
        store.runs()


def test_odd_folder_names_are_not_patterns(tmp_path):
    run = add(Store(tmp_path / "it's [a]* run=x" / "store"), "night")
    with run.connect() as db:
        assert db.value("select run from runs") == "night"
