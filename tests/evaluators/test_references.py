"""How references find their sessions, and how a run becomes references."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from support.scoring import Notes, rows, score
from support.telemetry import Session, Tool, Turn
from tracegrade.api.references import references
from tracegrade.api.run import run
from tracegrade.cli.main import app
from tracegrade.errors import NoVerdictError, UsageError
from tracegrade.evaluators import plan_scoring
from tracegrade.settings import load_settings

KEY = "AKIAIOSFODNN7EXAMPLE"


def chat(label, *prompts, **fields):
    """A session whose service is its label, since some of the ids are random."""
    return Session([Turn(prompt) for prompt in prompts], service=label, **fields)


def scenario(name, *prompts):
    turns = [{"input": prompt, "expected_response": f"{name} {index}"} for index, prompt in enumerate(prompts)]
    return {"scenario_id": name, "turns": turns, "expected_trajectory": []}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    sessions = [
        chat("by-id", "Stock?", id="listed"),
        chat("by-prefix", "Refund please", scenario="stock"),
        chat("by-prompt", "  Refund\r\n please "),
        chat("by-curly-prompt", "It\u2019s\u00a0late"),
        chat("by-object", '{"b": 2, "a": 1}'),
        chat("by-all-prompts", "Hi", "Left"),
        chat("ambiguous", "Hi", "Neither"),
        chat("unlisted-prefix", "Stock?", scenario="retired"),
        chat("habit-1", "Stock?", scenario="web"),
        chat("habit-2", "Refund please", scenario="web"),
        chat("short", "Hi", scenario="right"),
        chat("own-only", "Private", "More", id="mine"),
        chat("same-prompt-as-own", "Private"),
    ]
    given = [
        scenario("stock", "Stock?"),
        scenario("refund", "Refund please"),
        scenario("late", "It's late"),
        scenario("object", {"a": 1, "b": 2}),
        scenario("left", "Hi", "Left"),
        scenario("right", "Hi", "Right"),
        scenario("never-ran", "Anyone?"),
        {"sessionId": "listed", "testScenarioId": "named", "groundTruth": {"inline": {"assertions": [{"text": "x"}]}}},
        {"session_id": "mine", "turns": [{"input": "Private"}]},
        {"context": {"spanContext": {"sessionId": "mine"}}, "expectedResponse": {"text": "the last"}},
    ]
    return score(tmp_path_factory.mktemp("references"), sessions, given, name="first")


def test_each_session_finds_its_scenario(stored):
    query = """
        select service, (sessions.scenario_id, fingerprint is not null)
        from sessions left join session_references using (session_id)
    """
    assert dict(rows(stored, query)) == {
        "by-id": ("named", True),
        "by-prefix": ("stock", True),
        "by-prompt": ("refund", True),
        "by-curly-prompt": ("late", True),
        "by-object": ("object", True),
        "by-all-prompts": ("left", True),
        "ambiguous": (None, False),
        "unlisted-prefix": ("retired", False),
        "habit-1": ("stock", True),
        "habit-2": ("refund", True),
        "short": ("right", True),
        "own-only": (None, True),
        "same-prompt-as-own": (None, False),
    }


def test_expected_responses_go_by_position_or_to_the_last_turn(stored):
    query = """
        select service, turn_index, expected_response from turn_references join turns using (trace_id)
        where service in ('by-all-prompts', 'own-only') order by all
    """
    assert rows(stored, query) == [
        ("by-all-prompts", 0, "left 0"),
        ("by-all-prompts", 1, "left 1"),
        ("own-only", 1, "the last"),
    ]


REFERENCE_FINDINGS = "select kind, count, example from findings where kind similar to '.*_re(ferences|sponses)'"


def test_what_fails_to_meet_is_a_finding(stored):
    found = {kind: (count, example) for kind, count, example in rows(stored, REFERENCE_FINDINGS)}
    assert found["unmatched_references"] == (1, "never-ran")
    assert found["ambiguous_references"][0] == found["unmatched_responses"][0] == 1


def test_references_carry_over_when_a_run_is_scored_again(stored, tmp_path):
    shutil.copytree(stored.store.root, tmp_path / "store")
    again = run("first", store=tmp_path / "store", name="again", report=False).run
    for table in ("session_references", "turn_references", "sessions", "scores"):
        query = f"select * exclude (run) from {table} order by all"
        assert rows(again, query) == rows(stored, query) != []
    assert sorted(rows(again, REFERENCE_FINDINGS)) == sorted(rows(stored, REFERENCE_FINDINGS))


def test_a_prefix_needs_no_references_but_production_traffic_is_no_scenario(tmp_path):
    traffic = [chat("traffic", f"Question {n}", scenario="session") for n in range(51)]
    stored = score(tmp_path, [*traffic, chat("test", "Hi", scenario="two-words")])
    assert set(rows(stored, "select service, scenario_id from sessions")) == {("traffic", None), ("test", "two-words")}


def test_a_folders_references_are_announced_and_the_flag_wins(tmp_path):
    for name in ("references", "other"):
        (tmp_path / f"{name}.json").write_text(json.dumps([scenario(name, "Hi")]))
    progress = Notes()
    plan = plan_scoring(load_settings({}), [str(tmp_path), "s3://bucket/", "x" * 5000], progress)
    assert [each.id for each in plan.scenarios] == ["references"]
    assert progress.notes == [f"Using the references in {tmp_path / 'references.json'}"]
    plan = plan_scoring(load_settings({"references": "other.json"}), [str(tmp_path)])
    assert [each.id for each in plan.scenarios] == ["other"]


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    a, b = Tool("a"), Tool("b")
    sessions = [
        Session([Turn("Go", "Odd", [a])], scenario="usual"),
        Session([Turn("Go", "Done", [[a, b]])], scenario="usual"),
        Session([Turn("Go", "Done", [[b, a]])], scenario="usual"),
        *[Session([Turn("Go", crashed=True)], scenario="usual")] * 3,
        Session([Turn("Try", crashed=True)], scenario="broken"),
        *[Session([Turn("Hi", "안녕\u202e"), Turn("Key?", f"It is {KEY}", [b])])] * 2,
        Session([Turn("Hi", "Hello"), Turn("Bye", "Bye")]),
    ]
    return score(tmp_path_factory.mktemp("good"), sessions, name="good")


def test_a_run_becomes_references(good):
    progress = Notes()
    usual, *unnamed = references("good", store=good.store.root, progress=progress)["scenarios"]
    turns = [{"input": "Go", "expected_response": "Done"}]
    assert usual == {"scenario_id": "usual", "turns": turns, "expected_trajectory": ["a", "b"]}
    assert [each["expected_trajectory"] for each in unnamed] == [["b"], []]
    assert unnamed[0]["turns"][1]["expected_response"] == "It is [masked]"
    assert progress.notes == [
        "Left out 1 scenario with no trial that is whole and did not fail: broken",
        "Check 1 scenario whose trials did not all call the same tools: usual",
    ]


def test_a_prefix_on_every_conversation_of_a_run_is_no_scenario(tmp_path):
    sessions = [Session([Turn(name, tools=[Tool(name)])], scenario="session") for name in "abab"]
    stored = score(tmp_path, sessions)
    assert rows(stored, "select distinct scenario_id from sessions") == [(None,)]
    assert [each["expected_trajectory"] for each in references(store=stored.store.root)["scenarios"]] == [["a"], ["b"]]


def test_the_run_meets_the_references_made_from_it(good, tmp_path):
    shutil.copytree(good.store.root, tmp_path / ".tracegrade")
    printed = CliRunner().invoke(app, ["references", "good"]).stdout
    assert "안녕\\u202e" in printed
    references(out="new/references.json")
    assert (tmp_path / "new/references.json").read_text(encoding="utf-8") == printed
    with pytest.raises(UsageError, match="add --replace"):
        references(out="new/references.json")
    again = run("good", references="new/references.json", report=False).run
    query = "select scored, skipped, mean * scored from summary where evaluator like '%ExactOrder%'"
    assert rows(again, query) == [(9, 1, pytest.approx(5))]


def test_a_tilde_that_names_no_user_is_part_of_the_name(tmp_path):
    references(store=score(tmp_path, [Session()]).store.root, out="~golden.json")
    assert len(json.loads((tmp_path / "~golden.json").read_bytes())["scenarios"]) == 1


def test_a_run_without_text_makes_no_references(tmp_path):
    stored = score(tmp_path, [Session([Turn(content_recorded=False)])])
    with pytest.raises(NoVerdictError, match="prompts and tool calls recorded"):
        references(store=stored.store.root)


def test_an_expected_tool_that_is_spelt_otherwise_is_reported(tmp_path):
    called = [Tool("get_order"), Tool("shop___refund"), Tool("track")]
    given = [{"scenario_id": "a", "expected_trajectory": ["GetOrder", "refund", "track", "skipped"]}]
    made = score(tmp_path, [Session([Turn(tools=called)], scenario="a")] * 2, given)
    assert rows(made, "select count, remedy from findings where kind = 'misspelt_tools' order by remedy") == [
        (2, "If they are one tool, write get_order in the references."),
        (2, "If they are one tool, write shop___refund in the references."),
    ]


def test_references_are_not_blamed_for_a_run_with_no_sessions(tmp_path):
    made = score(tmp_path, [Session(scope="unheard.of")], [scenario("stock", "Stock?")])
    assert rows(made, "select kind from findings where kind = 'unmatched_references'") == []
