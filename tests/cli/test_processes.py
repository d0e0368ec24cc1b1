"""What only real processes show: pipes, signals, terminals, a full disk, and several at once."""

import contextlib
import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time
from subprocess import PIPE

import pytest

from support.telemetry import Session, write_archive

pytestmark = pytest.mark.slow


@pytest.fixture
def start():
    """Start the command. Whatever still runs when the test ends is killed."""
    with contextlib.ExitStack() as stack:
        # In a background job Ctrl-C is ignored, and children would inherit that.
        stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))

        def started(*words, **given):
            pipes = {"stdin": subprocess.DEVNULL, "stdout": PIPE, "stderr": PIPE, "text": True}
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", "tracegrade", *words], **pipes | given)
            )
            stack.callback(process.kill)
            return process

        yield started


def wait_until(happened):
    deadline = time.monotonic() + 60
    while not happened():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stored(command):
    return {run["run"]: run["sessions"] for run in json.loads(command("runs", "--format", "json").stdout)}


@pytest.mark.parametrize("format", ["json", "csv"])
def test_rows_stream_and_a_closed_pipe_is_quiet(start, shop, format):
    query = "select if(range < 20000000, range, error('read to the end')) from range(20000001)"
    process = start("sql", query, "--format", format, "--store", shop.store)
    assert len(process.stdout.read(1000)) == 1000
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.parametrize("words", [["show", "both"], ["--help"], ["run", "--help"], ["--version"]])
def test_closed_pipe_is_never_a_failed_gate(start, shop, words):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*words, stdout=writer, env=os.environ | {"TRACEGRADE_STORE": str(shop.store)})
    os.close(writer)
    assert (process.stderr.read(), process.wait()) == ("", 141)


def test_ctrl_c_stops_a_query_quietly(start, shop, tmp_path):
    query = "copy (select 1) to 'begun.csv'; select max(hash(range)) from range(100000000000)"
    process = start("sql", query, "--store", shop.store)
    wait_until((tmp_path / "begun.csv").exists)
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=10), process.returncode) == (("", ""), -signal.SIGINT)


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_stopped_run_is_absent_and_the_next_cleans_up(start, command, tmp_path, sent):
    write_archive(tmp_path / "export", [Session()] * 500)
    process = start("run", "export", "--name", "night")
    wait_until(lambda: list(tmp_path.glob(".tracegrade/staged/*")))
    process.send_signal(sent)
    assert process.communicate() == ("", "")
    assert stored(command) == {}
    assert command("run", "export", "--name", "night").exit_code == 0
    assert stored(command) == {"night": 500}
    assert not list(tmp_path.glob(".tracegrade/tmp/*"))


@pytest.mark.parametrize("largest_file", [0, 3000, 30_000])
def test_run_that_cannot_write_is_absent(start, command, tmp_path, largest_file):
    write_archive(tmp_path / "export", [Session()] * 1000)
    process = start("run", "export", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file,) * 2))
    _, said = process.communicate()
    assert (process.returncode, said.count("\n")) == (4, 1), said
    assert stored(command) == {}
    assert command("run", "export", "--name", "next").exit_code == 0
    assert stored(command) == {"next": 1000}


def test_runs_at_once_with_a_shell_open(start, command, tmp_path):
    write_archive(tmp_path / "small", [Session()])
    write_archive(tmp_path / "export", [Session()] * 50, seed="other")
    command("run", "small", "--name", "first")
    shell = start("sql", stdin=PIPE)
    shell.stdin.write("copy (select 1) to 'open.csv';\n")
    shell.stdin.flush()
    wait_until((tmp_path / "open.csv").exists)
    runs = [start("run", "export") for _ in range(3)] + [start("run", "export", "--name", "first", "--replace")]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 4
    assert list(stored(command).values()) == [50] * 4
    answer, _ = shell.communicate(".mode csv\nselect count(*) as turns from latest.turns;\n")
    assert (answer.split(), shell.returncode) == (["turns", "1"], 0)


def test_mistake_in_a_piped_shell_is_exit_2(start, shop):
    shell = start("sql", "--store", shop.store, stdin=PIPE)
    assert "nope" in shell.communicate("from nope;\n")[1]
    assert shell.returncode == 2


def test_terminal_gets_a_progress_bar(start, tmp_path):
    write_archive(tmp_path / "export", [Session()])
    ours, theirs = pty.openpty()
    process = start("run", "export", stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    seen = b""
    with contextlib.suppress(OSError):
        while more := os.read(ours, 4096):
            seen += more
    os.close(ours)
    assert b"Reading" in seen
    assert b"100%" in seen
    assert "\x1b" not in process.stdout.read()
