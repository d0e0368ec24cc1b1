import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tracegrade.api.stores import open_store
from tracegrade.errors import UsageError
from tracegrade.evaluators import plan_scoring
from tracegrade.progress import SILENT
from tracegrade.settings import Settings, load_settings

FILE = Path("tracegrade.toml")
TEXT = '[load]\nservices = ["café"]\n[scoring]\nminimums = { NoLoop = 0.9, TurnAnswered = 0.5 }\n'


@pytest.mark.parametrize("saved", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\r"), TEXT.strip()])
def test_file_as_editors_save_it(saved):
    FILE.write_bytes(saved.encode())
    settings = load_settings({})
    assert (settings.load.services, settings.scoring.minimums) == (["café"], {"NoLoop": 0.9, "TurnAnswered": 0.5})


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (TEXT.encode("utf-16"), "UTF-8"),
        (TEXT.encode("cp1252"), "UTF-8"),
        ("store = 'x'".encode("utf-16-le"), "UTF-8"),
        ("store = \u201cx\u201d".encode(), "straight quotes"),
        ("store\u00a0= 'x'".encode(), "non-breaking"),
        (rb'store = "C:\Users\me"', "paths with /"),
        (rb'store = "data\runs"', "paths with /"),
        (b"[gate]\nstrict = True", "lower case"),
        (b"[gate]\ntolerance = 0,1\n", "decimal point"),
        (b"[load]\nengine = ray\n", "in quotes"),
        (b"[gate]\ntolerence = 0.1", "Did you mean 'tolerance'"),
        (b"[judges]\nmodel = 'x'", "Did you mean 'judge'"),
        (b"references = 'x.json'", "belongs under [scoring]"),
        (b"[gate]\nreferences = 'x.json'", "belongs under [scoring]"),
        (b"[gate]\nstore = 'x'", "belongs at the top"),
        (b"[scoring.minimums]\nCheck.NoLoop = 1", 'dot in it needs "quotes"'),
        (b"[prices.gpt-4.1]\ninput = 1\noutput = 2", 'dot in it needs "quotes"'),
        (b"[load]\nservices = 'shop'", 'such as ["a"]'),
        (b"[load]\nmemory = 4", "Give a unit"),
        (b"judge = 'openai:x'", "judge: Input should be a table"),
        (b"[gate]\ntolerance = 5", "gate.tolerance"),
        (b"[load]\nsince = 0001-01-01", "1970"),
    ],
)
def test_fault_is_named_with_its_fix(saved, said):
    FILE.write_bytes(saved)
    with pytest.raises(UsageError, match=re.escape(said)):
        load_settings({})


def test_options_win_and_minimums_merge():
    FILE.write_text(TEXT, encoding="utf-8")
    settings = load_settings({"services": ["shop"], "minimums": {"NoLoop": 1}})
    assert (settings.load.services, settings.scoring.minimums) == (["shop"], {"NoLoop": 1, "TurnAnswered": 0.5})
    with pytest.raises(UsageError, match="Did you mean 'evaluators'"):
        load_settings({"evaluator": ["x"]})


def test_paths_are_relative_to_the_file():
    Path("team").mkdir()
    Path("team/gate.toml").write_text("[scoring]\nreferences = 'truth.json'")
    assert load_settings({"config": "team/gate.toml"}).scoring.references == Path("team/truth.json")


@pytest.mark.parametrize("has_file", [False, True])
def test_flag_then_environment_then_file_name_the_store(monkeypatch, has_file):
    def found(**options):
        return open_store(**options).root.name

    if has_file:
        FILE.write_text("store = 'filed'")
    assert found() == ("filed" if has_file else ".tracegrade")
    monkeypatch.setenv("TRACEGRADE_STORE", "environment")
    assert (found(), found(store="flag"), found(config=Settings())) == ("environment", "flag", ".tracegrade")


@pytest.mark.parametrize("typed", ["2026-09-21", "2026-09-21t00:00z", "2026-09-21 00:00 UTC", "2026-09-21T09:00+09:00"])
def test_times_are_utc(typed):
    assert load_settings({"since": typed}).load.since == datetime(2026, 9, 21, tzinfo=UTC)


def test_init_changes_nothing_and_each_of_its_lines_works(command):
    assert command("init").exit_code == 0
    assert load_settings({}).model_dump() == Settings().model_dump()
    edited = re.sub(r"(?m)^#(?=\S)", "", FILE.read_text())
    FILE.write_text(edited)
    Path("references.json").write_bytes((Path(__file__).parents[2] / "sample_data/before/references.json").read_bytes())
    assert any("NoApology" in each.id for each in plan_scoring(load_settings({}), [], SILENT).evaluators)
    assert command("init").exit_code == 2
    assert FILE.read_text() == edited


@pytest.mark.parametrize(("option", "value"), [("since", "yesterdy"), ("max_cost", -1), ("strict", "perhaps")])
def test_a_wrong_option_is_named_as_it_was_given(option, value):
    with pytest.raises(UsageError, match=f"an option is wrong:\n  {option}: "):
        load_settings({option: value})
