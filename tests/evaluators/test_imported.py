import pytest

from support.scoring import rows
from support.telemetry import Evaluation, Session, Tool, Turn, records, write_records
from tracegrade.api.run import run
from tracegrade.settings import Settings

LEVEL = "aws.bedrock_agentcore.evaluation_level"
RESULT = "gen_ai.evaluation.result"


def result(name, value, like, *, later=0, **fields):
    """A record for the same session and trace as `like`."""
    attributes = {"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": value}
    attributes |= {"session.id": like["attributes"]["session.id"], **fields.pop("attributes", {})}
    time = like["startTimeUnixNano"] + later * 10**9
    return {"name": RESULT, "traceId": like["traceId"], "timeUnixNano": time, "attributes": attributes, **fields}


def published(**described):
    return {f"tracegrade.evaluator.{name}": value for name, value in described.items()}


@pytest.fixture(scope="module")
def archive():
    first = [
        Evaluation("success", 1),
        Evaluation("stars", 4),
        Evaluation("rated", 5),
        Evaluation("tone", label="Warm"),
        Evaluation("odd", "NaN"),
        Evaluation("flag", True),
        Evaluation("mostly", 0.5),
        Evaluation("Check.Latency", 12.5, attributes=published(version="1", low=0, lower_is_better=True, gates=False)),
    ]
    second = [
        Evaluation("success", error="The judge timed out"),
        Evaluation("stars", 2),
        Evaluation("rated", 9),
        Evaluation("odd"),
        Evaluation("mostly", label="Good"),
        Evaluation("Check.Latency", attributes={"tracegrade.status": "skipped", "tracegrade.applies": False}),
    ]
    helpful = [Evaluation("Builtin.Helpfulness", "0.83", "Very Helpful", "It helped"), Evaluation("Builtin.Refusal", 0)]
    turns = [Turn(tools=[Tool("a"), Tool("b")], evaluations=[*helpful, Evaluation("Check.TurnAnswered", 0)])]
    scenario = {"tracegrade.scenario_id": "greeting"}
    found = list(
        records(
            [
                Session([*turns, Turn(evaluations=helpful)], id="one", evaluations=first),
                Session(id="two", evaluations=[*second, Evaluation("flag", False, attributes=scenario)]),
            ]
        )
    )
    a, b = (span for span in found if span["name"] in ("a", "b"))
    chat = found[0]
    again = {LEVEL: "Session"}
    return [
        *found,
        *found,
        result("tool", 1, a, spanId=a["spanId"], attributes={LEVEL: "Span"}),
        result("tool", 0, a, spanId=b["spanId"], attributes={LEVEL: "Span"}),
        result("standard", 1, chat, spanId=chat["spanId"]),
        result("standard", 0, chat, spanId=found[2]["spanId"]),
        result("rerun", 0.25, chat, attributes=again),
        result("rerun", 0.75, chat, later=60, attributes=again),
        *(result("rejudged", n / 8, chat, observedTimeUnixNano=chat["endTimeUnixNano"] + n * 10**9) for n in range(8)),
        *(
            result("republished", n / 8, chat, attributes={"tracegrade.scored_at": f"2026-10-01T0{n}:00:00.5+00:00"})
            for n in range(8)
        ),
        result("rerun", None, chat, later=120, attributes=again | {"error": 1}),
    ]


def load(folder, archive):
    settings = Settings.model_validate({"scoring": {"imported": {"rated": {"scale": [1, 5], "lower_is_better": True}}}})
    return run(write_records(folder / "all.jsonl", archive), store=folder / "s", config=settings, report=False).run


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, archive):
    return load(tmp_path_factory.mktemp("mixed"), archive)


@pytest.fixture(scope="module")
def alone(tmp_path_factory, archive):
    return load(tmp_path_factory.mktemp("alone"), [record for record in archive if record["name"] == RESULT])


SUMMARY = """
    select evaluator, (level, mean, scored, skipped, errors, coverage)
    from summary join evaluators using (evaluator) where kind = 'imported'
"""
EXPECTED = {
    "success": ("session", 1, 1, 0, 1, 0.5),
    "Builtin.Helpfulness": ("trace", 0.83, 2, 0, 0, 1),
    "Builtin.Refusal": ("trace", 0, 2, 0, 0, 1),
    "stars": ("session", 3, 2, 0, 0, 1),
    "rated": ("session", 5, 1, 0, 1, 0.5),
    "tone": ("session", None, 1, 0, 0, 1),
    "odd": ("session", None, 0, 0, 2, 0),
    "flag": ("session", 0.5, 2, 0, 0, 1),
    "mostly": ("session", 0.5, 1, 0, 1, 0.5),
    "tool": ("tool_call", 0.5, 2, 0, 0, 1),
    "standard": ("trace", 0.5, 2, 0, 0, 1),
    "rejudged": ("trace", 7 / 8, 1, 0, 0, 1),
    "republished": ("trace", 7 / 8, 1, 0, 0, 1),
    "rerun": ("session", 0.75, 1, 0, 0, 1),
}
NAMESAKES = {"Check.TurnAnswered": ("trace", 0, 1, 0, 0, 1), "Check.Latency": ("session", 12.5, 1, 1, 0, 1)}


def test_results_become_scores_and_never_mix_with_ours(mixed):
    assert dict(rows(mixed, SUMMARY)) == EXPECTED | {f"Imported.{name}": row for name, row in NAMESAKES.items()}
    assert rows(mixed, "select mean, scored from summary where evaluator = 'Check.TurnAnswered'") == [(1, 3)]


def test_results_alone_keep_all_their_names(alone):
    assert dict(rows(alone, SUMMARY)) == EXPECTED | NAMESAKES
    assert rows(alone, "select distinct kind from evaluators") == [("imported",)]
    assert dict(rows(alone, "select session_id, scenario_id from sessions")) == {"one": None, "two": "greeting"}


def test_scales_and_directions(mixed):
    found = dict(rows(mixed, "select evaluator, (low, high, lower_is_better, gates, version) from evaluators"))
    assert found["success"] == (0, 1, False, True, "imported")
    assert found["Builtin.Refusal"] == (0, 1, True, True, "imported")
    assert found["stars"] == (None, None, False, True, "imported")
    assert found["rated"] == (1, 5, True, True, "imported")
    assert found["tone"] == (None, None, False, False, "imported")
    assert found["Imported.Check.Latency"] == (0, None, True, False, "imported 1")


def test_labels_and_reasons_are_kept(mixed):
    found = set(rows(mixed, "select evaluator, status, label, explanation from scores"))
    assert found >= {
        ("Builtin.Helpfulness", "scored", "Very Helpful", "It helped"),
        ("success", "error", None, "EvaluationError: The judge timed out"),
        ("odd", "error", None, "The score NaN is not a number."),
        ("odd", "error", None, "The record holds no score."),
        ("rated", "error", None, "The value 9.0 is off the scale."),
    }


def test_findings(mixed):
    assert set(rows(mixed, "select kind, subject, count from findings")) >= {
        ("repeated_results", "rerun", 2),
        ("unknown_scale", "stars", 2),
        ("renamed_results", "Imported.Check.TurnAnswered", 1),
    }
