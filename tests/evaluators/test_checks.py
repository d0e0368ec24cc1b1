from pathlib import Path

import pytest

from support.scoring import rows, score
from support.telemetry import Session, Tool, Turn, object_schema, records, write_records
from tracegrade.api.run import run

ORDER = object_schema(order_id="string")
NESTED = {
    "type": "object",
    "properties": {"items": {"type": "array", "items": {"$ref": "#/$defs/Item"}}, "type": {"enum": ["GIFT", None]}},
    "additionalProperties": False,
    "$defs": {"Item": {"properties": {"count": {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]}}}},
}
GEMINI = {
    "type": "OBJECT",
    "properties": {"note": {"type": "STRING", "nullable": True, "enum": None}, "count": {"type": "INTEGER"}},
    "required": None,
}
OLD_DRAFT = {"properties": {"n": {"minimum": 0, "exclusiveMinimum": True}, "at": {"items": [{"type": "number"}]}}}
ARGUMENTS = {
    "fits": (ORDER, {"order_id": "A-1"}, 1),
    "key-missing": (ORDER, {}, 0),
    "wrong-type": (ORDER, {"order_id": 1}, 0),
    "cut-json": (ORDER, '{"order_id": "A', 0),
    "no-schema": (None, {"anything": 1}, 1),
    "nested-fits": (NESTED, {"items": [{"count": 2.0}, {"count": None}], "type": "GIFT"}, 1),
    "nested-too-small": (NESTED, {"items": [{"count": 0}]}, 0),
    "not-in-enum": (NESTED, {"type": "gift"}, 0),
    "extra-key": (NESTED, {"colour": "red"}, 0),
    "gemini-fits": (GEMINI, {"note": None, "count": 1}, 1),
    "gemini-fits-not": (GEMINI, {"note": 1}, 0),
    "gemini-wrong": (GEMINI, {"count": None}, 0),
    "old-draft-fits": (OLD_DRAFT, {"n": 1, "at": [1.5]}, 1),
    "old-draft-wrong": (OLD_DRAFT, {"n": 0}, 0),
    "format-is-advice": ({"properties": {"day": {"type": "string", "format": "date"}}}, {"day": "soon"}, 1),
    "remote-ref": ({"properties": {"a": {"$ref": "http://127.0.0.1:9/a.json"}}}, {"a": 1}, None),
    "broken-schema": ({"properties": {"a": {"type": "str"}}}, {"a": 1}, None),
    "own-ref": ({"properties": {"next": {"$ref": "#"}, "n": {"type": "integer"}}}, {"next": {"n": "x"}}, 0),
}


def call(**arguments):
    return Tool("get_order", arguments)


def session(name, *tools, **turn):
    return Session([Turn(tools=tools, **turn)], id=name)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    reordered = [Tool("find", text) for text in ('{"a": 1, "b": "é"}', '{"b":"\\u00e9","a":1}', '{ "a":1,"b":"é" }')]
    sessions = [
        session("plain", call(order_id="A-1")),
        session("crashed", crashed=True),
        session("failed-tool", Tool("get_order", result="timeout", failed=True), call(), call(n=1), call(n=2)),
        session("twice", call(), call()),
        session("loop", call(n=1), call(n=2), call(n=1), call(n=1)),
        session("loop-respelt", *reordered),
        session("three-tools", Tool("a"), Tool("b"), Tool("c")),
        Session([Turn(tools=[call()])] * 3, id="once-a-turn"),
        session("no-text", call(), call(), content_recorded=False),
        session("no-text-three", call(), call(), call(), content_recorded=False),
        session("no-tokens", input_tokens=None, output_tokens=None),
        Session([Turn(tools=[call(), Tool("invented")])], id="undeclared", declared_tools={"get_order": {}}),
        *(
            Session([Turn(tools=[Tool("t", given)])], id=name, declared_tools={"t": schema} if schema else {})
            for name, (schema, given, _) in ARGUMENTS.items()
        ),
    ]
    return score(tmp_path_factory.mktemp("checks"), sessions)


@pytest.fixture(scope="module")
def values(stored):
    return {(e, s): v for e, s, v in rows(stored, "select evaluator, session_id, value from session_scores")}


@pytest.mark.parametrize(
    ("evaluator", "expected"),
    [
        ("TurnAnswered", {"plain": 1, "crashed": 0, "failed-tool": 1, "no-text": None}),
        ("TurnSucceeded", {"plain": 1, "crashed": 0, "failed-tool": 1, "no-text": 1}),
        ("ToolSucceeded", {"plain": 1, "failed-tool": 0.75, "crashed": "absent"}),
        ("ToolDeclared", {"undeclared": 0.5, "fits": 1, "plain": "absent"}),
        ("NoLoop", {"twice": 1, "loop": 0, "loop-respelt": 0, "three-tools": 1, "once-a-turn": 1, "crashed": 1}),
        ("NoLoop", {"no-text": 1, "no-text-three": None}),
        ("ValidArguments", {"no-text": None}),
        ("ValidArguments", {name: "absent" if case[2] is None else case[2] for name, case in ARGUMENTS.items()}),
        ("Latency", {"plain": 2250}),
        ("Tokens", {"plain": 240, "once-a-turn": 720, "no-tokens": None}),
        ("Cost", {"plain": pytest.approx(200 * 0.15e-6 + 40 * 0.6e-6), "no-tokens": None}),
        ("ModelCalls", {"plain": 2, "loop": 5}),
        ("ToolCalls", {"crashed": 0, "loop": 4}),
    ],
)
def test_session_scores(values, evaluator, expected):
    assert {name: values.get((f"Check.{evaluator}", name), "absent") for name in expected} == expected


def test_a_failure_says_why(stored):
    found = dict(rows(stored, "select session_id, explanation from scores where label = 'FAIL'"))
    assert found["loop"] == "get_order was called 3 times with the same arguments."
    assert found["wrong-type"] == 'order_id: 1 is not of type "string"'
    assert found["undeclared"] == "invented is not among the declared tools."


def test_a_value_exists_exactly_when_scored(stored):
    assert set(rows(stored, "select status, value is null from scores")) == {("scored", False), ("skipped", True)}


def test_each_target_has_one_row_per_evaluator(stored):
    ((sessions, turns, calls),) = rows(stored, "select count(*), sum(turn_count), sum(tool_call_count) from sessions")
    counts = rows(stored, "select distinct level, count(*) from scores group by evaluator, level")
    assert sorted(counts) == [("session", sessions), ("tool_call", calls), ("trace", turns)]


def test_default_gate_family(stored):
    gating = {name for (name,) in rows(stored, "select evaluator from evaluators where gates")}
    assert gating == {"Check.TurnAnswered", "Check.ToolSucceeded", "Check.NoLoop", "Check.ValidArguments"}


def lowest_coverage(source, folder):
    stored = run(source, store=folder, report=False).run
    return rows(stored, "select min(coverage) from summary join evaluators using (evaluator) where gates")[0][0]


RECORDED = Path(__file__).parents[1] / "fixtures" / "recorded"
SOMETIMES_NO_RESPONSE = "openai-agents__opentelemetry"


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(path.name, marks=[] if path.name == SOMETIMES_NO_RESPONSE else pytest.mark.slow)
        for path in sorted(RECORDED.glob("*__*"))
    ],
)
def test_an_intact_recording_has_full_coverage(row, tmp_path):
    assert lowest_coverage(RECORDED / row / "split", tmp_path) == 1


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(name, marks=[] if name == "strands__default" else pytest.mark.slow)
        for name in ("strands__default", "langgraph__openinference", "google-adk__native", SOMETIMES_NO_RESPONSE)
    ],
)
def test_spans_without_their_content_do_not(row, tmp_path):
    assert lowest_coverage(RECORDED / row / "split" / "spans.jsonl.gz", tmp_path) < 0.9


def test_crashes_are_not_the_whole_mean_where_no_response_is_ever_recorded(tmp_path):
    spans = list(records([session("a"), session("b"), session("c"), session("d", crashed=True)]))
    for span in spans:
        span["attributes"] = {key: value for key, value in span["attributes"].items() if "output" not in key}
    stored = run(write_records(tmp_path / "spans.jsonl", spans), report=False).run
    assert rows(stored, "select coverage from summary where evaluator = 'Check.TurnAnswered'") == [(0.25,)]


def test_a_turn_that_lost_its_end_has_no_amounts(tmp_path):
    scope = "openinference.instrumentation.openai_agents"  # A framework that always writes an agent span.
    spans = []
    for seed, (name, lost) in enumerate({"whole": 0, "answered": 1, "cut": 2}.items()):
        made = list(records([Session([Turn(), Turn(tools=[Tool("a")])], id=name, scope=scope)], seed=seed))
        spans += made[: len(made) - lost]
    stored = run(write_records(tmp_path / "spans.jsonl", spans), report=False).run
    for table, where, calls in (("sessions", "true", 3), ("turns", "turn_index = 1", 2)):
        query = f"""
            select session_id, [model_call_count, input_tokens, output_tokens], duration_ms > 0, cost_usd > 0
            from {table} where {where} order by session_id
        """
        known = ([calls, 100 * calls, 20 * calls], True, True)
        assert rows(stored, query) == [("answered", *known), ("cut", [None] * 3, None, None), ("whole", *known)]
    metrics = "select evaluator from evaluators where kind = 'metric'"
    assert rows(
        stored, f"select distinct status from scores where session_id = 'cut' and evaluator in ({metrics})"
    ) == [("skipped",)]


def test_event_records_alone_cannot_pass_a_limit_on_latency():
    files = [path for path in (RECORDED / "strands__default" / "split").iterdir() if path.name != "spans.jsonl.gz"]
    result = run(*files, minimums={"Check.Latency": 10**9})
    assert result.turns["duration_ms"].null_count() == len(result.turns) > 0
    assert result.exit_code == 3
