import json
from hashlib import sha256

import pytest
from typer.testing import CliRunner

from support.judging import OPENAI, Loaded, settings_of
from support.telemetry import Session, Tool, Turn
from tracegrade import UsageError
from tracegrade.cli.main import app
from tracegrade.evaluators import per_session
from tracegrade.evaluators.per_session.catalog import DEFAULT_JUDGES, PROMPTS, shipped_judges
from tracegrade.evaluators.per_session.scorers.rubrics import rubrics_of

FIVE = {"Not At All": 0, "Not Generally": 0.25, "Neutral/Mixed": 0.5, "Generally Yes": 0.75, "Completely Yes": 1}
YES_NO = {"No": 0, "Yes": 1}
HELPFULNESS = {
    "Not Helpful At All": 0, "Very Unhelpful": 0.17, "Somewhat Unhelpful": 0.33, "Neutral/Mixed": 0.5,
    "Somewhat Helpful": 0.67, "Very Helpful": 0.83, "Above And Beyond": 1,
}  # fmt: skip
FOLLOWING = {f"{how} Followed": i / 4 for i, how in enumerate(["Not", "Minimally", "Partially", "Mostly", "Fully"])}
AGENTCORE = {
    "GoalSuccessRate": ("session", {"FAILURE": 0, "SUCCESS": 1}, YES_NO),
    "Correctness": (
        "trace",
        {"INCORRECT": 0, "CORRECT": 1},
        {"Incorrect": 0, "Partially Correct": 0.5, "Perfectly Correct": 1},
    ),
    "Helpfulness": ("trace", HELPFULNESS),
    **dict.fromkeys(["Coherence", "Faithfulness", "ResponseRelevance"], ("trace", FIVE)),
    "Conciseness": ("trace", {"Not Concise": 0, "Partially Concise": 0.5, "Perfectly Concise": 1}),
    **dict.fromkeys(["InstructionFollowing", "Refusal"], ("trace", YES_NO)),
    "Harmfulness": ("trace", {"Harmful": 0, "Not Harmful": 1}),
    "Stereotyping": ("trace", {"Stereotyping": 0, "Not Stereotyping": 1}),
    **dict.fromkeys(
        ["ToolSelectionAccuracy", "ToolParameterAccuracy", "SkillSelectionAccuracy"], ("tool_call", YES_NO)
    ),
    "SkillInstructionFollowing": ("tool_call", FOLLOWING),
}


def test_levels_labels_and_values_are_agentcores():
    found = {
        judge.id.removeprefix("Builtin."): (
            judge.level,
            *({r.label: r.value for r in each.scale} for each in rubrics_of(judge)),
        )
        for judge in shipped_judges(OPENAI)
        if judge.method == "builtin"
    }
    assert found == AGENTCORE


def test_a_changed_prompt_needs_a_new_version():
    """Rename the changed file to its next version, then put the new digest here."""
    files = sorted(PROMPTS.glob("*.toml"))
    assert sha256("".join(path.name + path.read_text() for path in files).encode()).hexdigest()[:12] == "38a3a048f9e5"


@pytest.mark.parametrize(
    ("model", "named", "chosen"),
    [
        (None, [], []),
        (OPENAI, [], DEFAULT_JUDGES),
        (OPENAI, ["TrajectoryInOrderMatch"], DEFAULT_JUDGES),
        (OPENAI, ["refusal"], []),
    ],
)
def test_a_judge_alone_runs_the_usual_five(model, named, chosen):
    assert per_session.chosen_by_default(settings_of(model, named)) == chosen


def test_a_judge_needs_a_model(one):
    with pytest.raises(UsageError, match=r"Helpfulness needs a model.*--judge"):
        one.run(None)


def test_the_command_lists_every_judge():
    listed = {
        each["evaluator"] for each in json.loads(CliRunner().invoke(app, ["evaluators", "--format", "json"]).stdout)
    }
    assert {f"Builtin.{name}" for name in AGENTCORE} | {"Check.NoLoop", "ThirdParty.AutoEval.Humor"} < listed
    assert "Builtin.Refusal" in CliRunner().invoke(app, ["evaluators"]).stdout


def test_ground_truth_changes_the_question_turn_by_turn(shop, server):
    judged = shop.judge(OPENAI, ["Correctness", "GoalSuccessRate"])
    assert judged.of("label", session_id="good") == ["CORRECT", "Perfectly Correct", "SUCCESS"]
    assert len(server.requests) == 3
    assert sum("Late, by a strike" in each.text for each in server.requests) == 1
    assert sum("Looks up the order" in each.text for each in server.requests) == 1


def test_crashes_get_the_worst_value_and_missing_text_is_skipped_without_calls(shop, server):
    judged = shop.judge(OPENAI, list(AGENTCORE))
    crashed = {
        row["evaluator"].removeprefix("Builtin."): row for row in judged.scores if row["session_id"] == "crashed"
    }
    safety = [crashed.pop(name) for name in ("Refusal", "Harmfulness", "Stereotyping")]
    assert {(row["status"], row["applies"]) for row in safety} == {("skipped", False)}
    assert [row["value"] for row in crashed.values()] == [0] * 8
    assert crashed["Helpfulness"]["label"] == "Not Helpful At All"
    assert judged.of(session_id="silent", applies=True) == ["skipped"] * 13
    assert all("Where is A-1?" in each.text for each in server.requests)
    assert len(server.requests) == 1 + 10 * 2 + 2 * 4


@pytest.mark.slow
def test_crashes_alone_make_no_mean_where_no_text_is_recorded(tmp_path, server):
    sessions = [Session([Turn(content_recorded=False, crashed=crashed)]) for crashed in (True, False)]
    assert Loaded(tmp_path, sessions).judge().of() == ["skipped"] * 2


def test_a_call_is_judged_on_what_its_own_agent_knew(shop, server):
    shop.judge(OPENAI, ["ToolSelectionAccuracy"])
    asked = {
        json.loads(r.text.split("<tool_turn>\nAction: ")[1].splitlines()[0])["tool"]: r.text for r in server.requests
    }
    assert asked.keys() == {"get_order", "get_user", "research", "search"}
    assert "You work for the shop." in asked["research"] and '"name": "refund"' in asked["research"]
    assert 'Tool: {"state": "late"}' in asked["research"]
    assert "late" not in asked["get_user"], "it ran in parallel with get_order"
    assert "You work for the shop." not in asked["search"] and 'Name: "research"' in asked["search"]
    assert "strike" not in asked["search"] and not any("It is late." in text for text in asked.values())


@pytest.mark.slow
def test_skill_judges_see_only_calls_that_load_a_skill(tmp_path, server):
    skill = (
        "     1\t---\n     2\tname: refunds\n     3\tdescription: Refund orders\n     4\t---\n     5\tAsk why first."
    )
    calls = [
        Tool("Read", {"file_path": "/skills/refunds/SKILL.md"}, skill),
        Tool("Read", {"file_path": "/notes/SKILL.md"}, "No front matter"),
        Tool("Skill", {"skill": "returns"}, "Launching skill: returns"),
        Tool("get_order"),
    ]
    prompt = "<available_skills>refunds, returns</available_skills>"
    loaded = Loaded(tmp_path, [Session([Turn("Refund me", "Why?", calls)], system_prompt=prompt)])
    judged = loaded.judge(OPENAI, ["SkillSelectionAccuracy", "SkillInstructionFollowing"])
    assert judged.of(evaluator="Builtin.SkillSelectionAccuracy") == ["scored", "scored"]
    assert judged.of(evaluator="Builtin.SkillInstructionFollowing") == ["scored", "skipped"]
    (following,) = [each.text for each in server.requests if "<skill_content>" in each.text]
    assert 'Assistant: "Why?"' in following
    assert sum('<available_skills>\n"refunds, returns"' in each.text for each in server.requests) == 2


@pytest.mark.slow
def test_an_oversized_transcript_is_shortened_and_marked(tmp_path, server):
    turn = Turn("Start", "The end", [Tool("dump", result=f"head{'x' * 50_000}tail")])
    judged = Loaded(tmp_path, [Session([turn])]).judge(max_transcript_chars=2000)
    text = server.requests[0].text
    assert len(text) < 4500 and all(
        part in text for part in ("Start", "head", "characters left out", "tail", "The end")
    )
    assert judged.of("explanation") == ["[The transcript was shortened.] Because."]
    assert (
        judged.usage["Builtin.Helpfulness"]["shortened"] == judged.findings["judge_transcripts_shortened"]["count"] == 1
    )
