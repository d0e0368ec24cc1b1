import io
import os
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from tracegrade.archives import list_files
from tracegrade.archives.dated import ArrivalWindow
from tracegrade.errors import UsageError

NIGHT = {"earliest": datetime(2026, 9, 21, tzinfo=UTC), "latest": datetime(2026, 9, 22, tzinfo=UTC)}


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("x")


def listed(*sources, **options):
    return [os.path.relpath(file.path) for file in list_files(sources, scratch=Path("scratch"), **options).files]


def test_files_folders_and_globs_give_each_file_once_in_order():
    touch("e/b/2.gz", "e/a/1.gz", "e/a/note.txt")
    Path("e/a/loop").symlink_to(Path("e").resolve())
    Path("link.gz").symlink_to("e/b/2.gz")
    assert listed("link.gz", "e/*/*.gz", "./e/", "e/a/1.gz") == ["e/a/1.gz", "e/a/note.txt", "e/b/2.gz"]


def test_a_name_that_looks_like_a_glob_is_a_name_first():
    touch("spans [1].json", "spans 1.json")
    assert listed("spans [1].json") == ["spans [1].json"]


@pytest.mark.parametrize("source", [".", "*", "**/*"])
def test_our_own_files_and_hidden_ones_are_passed_over(source):
    touch("a.jsonl", "references.json", "tracegrade.toml", ".git/config", ".DS_Store", "reports/r/baseline.json")
    assert listed(source, exclude=[Path("reports")]) == ["a.jsonl"]


def test_what_is_named_is_always_read():
    touch(".hidden/a", "references.json", "2020/01/01/00/old")
    assert len(listed(".hidden", "references.json", "2020/01/01/00/old", **NIGHT)) == 3


def test_the_days_left_out_are_returned():
    touch("a/2020/01/01/00/old", "a/2026/09/21/05/kept", "a/dt=2026-10-02/new")
    assert list_files(["a"], scratch=Path(), **NIGHT).skipped_days == {date(2020, 1, 1), date(2026, 10, 2)}


def test_identity_changes_with_content_even_if_size_and_time_do_not():
    touch("a", "b")
    Path("b").write_text("y")
    (before,), status = list_files(["a"], scratch=Path()).files, Path("a").stat()
    assert list_files(["a"], scratch=Path()).files == [before]
    os.utime("b", ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("b").replace("a")
    assert list_files(["a"], scratch=Path()).files[0].identity != before.identity


def test_standard_input_is_kept_and_known_by_its_content(monkeypatch):
    def piped(data):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        (file,) = list_files(["-", "-"], scratch=Path("scratch")).files
        assert (file.path, Path(file.local_path).read_bytes()) == ("standard input", data)
        return file.identity

    assert piped(b"one") == piped(b"one") != piped(b"two")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("exprots", "Did you mean 'exports'"),
        ("exports/*.json", "No file matches"),
        ("https://example.com/a", "only s3://"),
        ("s3://", "names no bucket"),
        ("", "shell variable"),
        pytest.param("x" * 999, "Cannot read .*too long", id="unreachable"),
    ],
)
def test_a_missing_source_is_explained(source, message):
    touch("exports/a.gz")
    with pytest.raises(UsageError, match=message):
        listed(source)


@pytest.mark.parametrize(
    ("key", "is_skipped"),
    [
        ("t/2026/09/20/10/a", True),
        ("t/2026/09/20/11/a", False),  # At UTC-12 this hour ends as the window starts, and its buffer runs on.
        ("t/2026/09/22/15/a", False),  # At UTC+14 it starts an hour after the window.
        ("t/2026/09/22/16/a", True),
        ("traces2025/12/31/23/a", True),
        ("year=2026/month=09/day=19/hour=23/minute=13/traces_1.json", True),
        ("year=2026/month=09/day=20/a.parquet", False),
        ("year=2026/month=9/day=1/a.parquet", True),
        ("dt=2026-09-23/a", False),
        ("dt=2026-09-24/a", True),
        ("task/2025/11/14/[runtime-logs]7c1d/000000.gz", False),
        ("exports/2020/01/01/00/task/default/000000.gz", False),
        ("2020/99/99/00/a", False),
        ("2020/undated.json", False),
    ],
)
def test_a_dated_key_is_skipped_only_if_no_time_zone_puts_it_in_the_window(key, is_skipped):
    assert ArrivalWindow(**NIGHT).skips(key) == is_skipped
    touch(f"archive/{key}")
    assert (listed("archive", **NIGHT) == []) == is_skipped
