import json

import pytest

from support.telemetry import Session, Turn, write_archive


def test_show_gives_turns_calls_and_reasons(in_shop):
    shown = in_shop("show", "refund").stdout
    assert "of run tuesday" in shown
    assert shown.count('  Tool    lookup {"id":"A-1"}\n  Failed  timed out\n  Score   Check.ToolSucceeded 0.000') == 2
    assert "  Agent   (no answer)\n  Failed  The model is overloaded\n" in shown
    assert "cost unknown" in shown


def test_show_keeps_text_as_text_and_masks_keys(in_shop, shop):
    done = in_shop("show", "both")
    assert "  User    \\x1b[2J[bold]=HYPERLINK(1)\n          Passed  all\n" in done.stdout
    assert "Your key is [masked]" in done.stdout
    assert "--full" in done.stderr
    assert "x" * 2000 not in done.stdout
    assert "x" * 2000 in in_shop("show", "both", "--full").stdout


def test_show_looks_in_the_newest_run_that_has_the_session(in_shop):
    assert in_shop("show", "both").stdout.startswith("Session both of run tuesday\n")
    assert in_shop("show", "both", "--run", "monday").stdout.startswith("Session both of run monday\n")
    trace_id = in_shop("show", "mon-2").stdout.partition("trace ")[2][:32]
    assert in_shop("show", trace_id.upper()).stdout.startswith("Session mon-2 of run monday\n")


def test_show_takes_an_id_from_a_line_of_csv(in_shop):
    rows = in_shop("sql", "select max(session_id) from sessions where run = 'monday'", "--format", "csv")
    line = rows.stdout_bytes.decode().split("\n")[1]
    assert in_shop("show", line).stdout.startswith(f"Session {line.strip()} of run ")


@pytest.mark.parametrize(("typed", "said"), [("mon-", "mon-1, mon-2"), ("it's", "no session is named")])
def test_show_does_not_guess(in_shop, typed, said):
    done = in_shop("show", typed)
    assert done.exit_code == 2
    assert said in done.stderr


def test_doctor_explains_and_keeps_nothing(command, tmp_path):
    write_archive(tmp_path / "export", [Session([Turn()], scope="in.house")])
    done = command("doctor", "export")
    assert done.exit_code == 3
    assert "--scope" in done.stdout
    assert "in.house" in done.stdout
    assert done.stdout.endswith("There is nothing to evaluate.\n")
    assert [path.name for path in tmp_path.iterdir()] == ["export"]


def test_doctor_reads_a_stored_run(in_shop):
    done = in_shop("doctor", "monday", "--format", "json")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["sessions"], found["can_be_evaluated"]) == (0, 3, True)


@pytest.mark.parametrize("words", [[], ["--agent", "shop"]])
def test_doctor_needs_something_to_examine(command, words):
    assert command("doctor", *words).exit_code == 2


@pytest.mark.slow
def test_doctor_fails_an_account_that_it_cannot_reach(command, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    done = command("doctor", "--aws")
    assert done.exit_code == 3
    assert done.stdout.startswith("failed: Credentials.")
