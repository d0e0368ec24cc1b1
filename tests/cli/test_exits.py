import contextlib
import errno
import os
import signal
import subprocess
import sys

import pytest

from tracegrade.errors import TracegradeError, UsageError, import_extra


@pytest.fixture
def raising(command, monkeypatch):
    def call(error):
        def fail(**_):
            raise error() if callable(error) else error

        monkeypatch.setattr(sys.modules["tracegrade.api.stores"], "open_store", fail)
        return command("runs")

    command("runs")
    return call


def interrupted_query():
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    return RuntimeError("Query interrupted")


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (KeyError("oops"), "KeyError: 'oops'"),
        (SystemExit(1), "SystemExit"),
        (EOFError("cut"), "EOFError"),
        (ValueError("\x1b[2Jfirst\nsecond"), "\\x1b[2Jfirst"),
        (MemoryError(), "--memory"),
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), "the disk is full"),
        (TracegradeError("the service is down"), "error: the service is down\n"),
    ],
)
def test_crash_is_exit_4_and_one_line(raising, error, said):
    done = raising(error)
    assert done.exit_code == 4
    assert said in done.stderr
    assert done.stderr.count("\n") == 1


def test_traceback_on_request(raising, monkeypatch):
    monkeypatch.setenv("TRACEGRADE_TRACEBACK", "1")
    done = raising(KeyError("oops"))
    assert done.exit_code == 4
    assert "Traceback" in done.stderr


@pytest.mark.parametrize("error", [KeyboardInterrupt(), interrupted_query])
def test_ctrl_c_is_quiet(raising, error):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    done = raising(error)
    signal.signal(signal.SIGINT, before)
    assert (done.exit_code, done.stderr) == (130, "")


def test_missing_extra_gives_the_command():
    with pytest.raises(UsageError, match=r"pip install 'tracegrade\[ray\]'"):
        import_extra("not_installed", "ray")


def test_typers_own_endings_are_kept(command):
    assert [command(*words).exit_code for words in ([], ["--nope"], ["rnu"], ["run"], ["-h"])] == [2, 2, 2, 2, 0]
    assert "Commands:" in command().output
    assert command("--version").stdout.startswith("tracegrade 0.")


def imported_by(*words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tracegrade", *words], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


HEAVY = {"polars", "pyarrow", "numpy", "scipy", "boto3", "openai"}


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {*HEAVY, "duckdb", "pydantic", "rich"}


@pytest.mark.slow
@pytest.mark.parametrize("words", [["sql", "slow_turns"], ["sql", "turns", "--format", "json"], ["show", "both"]])
def test_small_questions_import_nothing_heavy(shop, words):
    imported = imported_by(*words, "--store", shop.store)
    assert "duckdb" in imported
    assert not imported & HEAVY
