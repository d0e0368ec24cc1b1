import json
from pathlib import Path

import pytest

import tracegrade
from support.judge_server import THROTTLED, Fault
from support.judging import OPENAI, settings_of
from tracegrade import TracegradeError, UsageError
from tracegrade.evaluators import per_session, plan_scoring
from tracegrade.evaluators.per_session import budget
from tracegrade.progress import Progress

ROOT = Path(__file__).parents[2]
ARN = "arn:aws:lambda:eu-west-1:123456789012:function:check"
SCALE = [{"label": "Bad", "value": 1}, {"label": "Good", "value": 5, "definition": "It is kind."}]
JUDGE = {"level": "trace", "instructions": "Rate {assistant_turn}", "scale": SCALE}


def code(text):
    Path("mine.py").write_text(f"from tracegrade import Score\n{text}")


def defined(table):
    return per_session.offered(settings_of(own={"mine": table}))[-1]


def test_a_custom_judge_fills_its_placeholders_and_keeps_its_scale(shop, server):
    own = {
        "kind": JUDGE | {"instructions": 'Rate {assistant_turn} as in {"example": 1}'},
        "noisy": JUDGE | {"lower_is_better": True},
        "true": JUDGE | {"instructions": "Does {assistant_turn} match {expected_response}?"},
    }
    judged = shop.judge(OPENAI, list(own), own)
    assert judged.of("value", evaluator="kind") == [1, 5, 5, None]
    assert judged.of("value", evaluator="noisy", session_id="crashed") == [5]
    assert judged.of("applies", evaluator="true") == [False, True, False, False]
    wanted = 'Rate <assistant_turn>\nAssistant: "It is late."\n</assistant_turn> as in {"example": 1}'
    assert any(wanted in each.text and "- Good: It is kind." in each.text for each in server.requests)


def test_an_unchanged_agentcore_config_gives_a_result_for_each_dimension(one, server):
    own = {"quality": {"config": ROOT / "examples/evaluators/support_quality.json"}}
    judged = one.judge(None, [], own)
    assert [(row["evaluator"], row["value"], row["label"]) for row in judged.scores] == [
        ("quality/next_step", 1, "Yes"),
        ("quality/topic", None, "Other"),
    ]
    assert {(each.api, each.model, each.body["inferenceConfig"]["maxTokens"]) for each in server.requests} == {
        ("converse", "us.anthropic.claude-haiku-4-5-20251001-v1:0", 500)
    }
    assert judged.usage["quality/topic"]["cost_usd"] > 0
    assert not defined(own["quality"]).gates


def test_a_derived_judge_uses_its_own_model(one, server):
    model = {"bedrockEvaluatorModelConfig": {"modelId": "second"}}
    Path("derived.json").write_text(
        json.dumps({"derived": {"baseEvaluatorId": "Builtin.Refusal", "modelConfig": model}})
    )
    judged = one.judge(
        OPENAI, ["a"], {"a": {"config": "derived.json"}, "b": {"base": "coherence", "model": "openai:third"}}
    )
    assert judged.of("label") == ["Yes", "Completely Yes"]
    assert sorted(each.model for each in server.requests) == ["second", "third"]
    assert defined({"config": "derived.json"}).lower_is_better


def test_a_deployed_evaluator_is_run_by_agentcore(one, server):
    judged = one.judge(None, [], {"polite": {"agentcore_id": "polite-abcde12345", "level": "trace"}})
    assert judged.of("value") == [1] and server.requests[0].model == "polite-abcde12345"


def test_a_function_gets_a_typed_session(shop, capsys):
    code(
        "def whole(session):\n"
        "    print('noise')\n"
        "    return Score(len(session.turns) / 2, repr((session.trajectory, session.assertions)))\n"
        "async def each_call(session, call):\n"
        "    return call.arguments['id'] == 'A-1' if call.name == 'get_order' else None\n"
    )
    judged = shop.judge(
        None, [], {"a": {"function": "mine.py:whole"}, "b": {"function": "mine:each_call", "level": "tool_call"}}
    )
    assert judged.of("value", evaluator="a") == [0.5, 1, 0.5]
    assert judged.of("explanation", evaluator="a")[1] == repr(
        (("get_order", "get_user", "research", "search"), ("Looks up the order",))
    )
    assert judged.of("label", evaluator="b", session_id="good") == ["Pass", None, None, None]
    assert judged.of("explanation", status="error")[0].startswith("TypeError") and not capsys.readouterr().out


def test_what_is_no_score_is_an_error(one):
    results = ["float('nan')", "7", "'good'", "Score()", "__import__('sys').exit(1)", "1 / 0", "[1]"]
    code("".join(f"def f{i}(session): return {result}\n" for i, result in enumerate(results)))
    judged = one.judge(None, [], {f"f{i}": {"function": f"mine.py:f{i}"} for i in range(len(results))})
    assert judged.of() == ["error"] * len(results) and "mine.py:7" in judged.of("explanation")[5]


def test_a_functions_version_follows_the_code_that_it_uses():
    def version(text):
        code(text)
        return defined({"function": "mine.py:f"}).version

    first = version("LIMIT = 3\ndef f(session): return LIMIT")
    assert first == version("LIMIT = 3  # Why.\ndef other(): pass\ndef f(session):\n    return LIMIT")
    assert first != version("LIMIT = 4\ndef f(session): return LIMIT")


@pytest.mark.parametrize("change", ["RULES['limit'] = {}", "RULES.update(limit={})", "for k in 'ab': RULES[k] += {}"])
def test_a_functions_version_follows_what_changes_its_data_in_place(change):
    def version(number):
        code(f"RULES = {{}}\n{change.format(number)}\ndef f(session): return len(RULES)")
        return defined({"function": "mine.py:f"}).version

    assert version(3) != version(4)


@pytest.mark.parametrize("table", [JUDGE, {"base": "Helpfulness"}, {"agentcore_id": "a-1", "level": "trace"}])
def test_a_judges_version_follows_what_it_gives_a_crash(table):
    assert defined(table).version == defined(table | {"on_crash": "worst"}).version
    assert defined(table).version != defined(table | {"on_crash": "skip"}).version


def derived(**inference):
    model = {"bedrockEvaluatorModelConfig": {"modelId": "judge", "inferenceConfig": inference}}
    config = {"derived": {"baseEvaluatorId": "Builtin.Helpfulness", "modelConfig": model}}
    Path("derived.json").write_text(json.dumps(config))
    return {"config": "derived.json"}


def test_a_derived_judges_version_follows_its_inference_settings():
    assert defined(derived(temperature=0)).version != defined(derived(temperature=1)).version


def test_the_estimated_cap_allows_for_a_judges_own_token_limit(one, server):
    one.copy_store()
    given = (None, [], {"mine": derived(maxTokens=30_000)}, {"judge": {"input": 10, "output": 100}})
    needed = tracegrade.estimate("loaded", config=settings_of(*given)).max_cost_needed
    assert one.judge(*given, max_cost=needed).of() == ["scored"]


def test_a_lambda_evaluator_gets_agentcores_event_here_or_by_arn(shop, server):
    code(
        "import json\ndef handler(event, context):\n"
        "    return {'label': 'PASS', 'value': None, 'explanation': json.dumps(event), 'errorCode': None}"
    )
    Path("lambda.json").write_text(json.dumps({"codeBased": {"lambdaConfig": {"lambdaArn": ARN}}}))
    table = {"config": "lambda.json", "level": "TOOL_CALL"}
    answers = iter(
        [THROTTLED, {"errorCode": "Oops"}, Fault(headers={"X-Amz-Function-Error": "Unhandled"}), {"value": 1}]
    )
    server.answer = lambda request: next(answers, None)
    judged = shop.judge(None, [], {"far": table, "near": table | {"handler": "mine.py:handler"}}, concurrency=1)
    assert sorted(judged.of(evaluator="far")) == ["error"] * 3 + ["scored"] * 2
    row = next(row for row in judged.scores if (row["evaluator"], row["session_id"]) == ("near", "good"))
    event = json.loads(row["explanation"])
    assert event["evaluationTarget"] == {"traceIds": [row["trace_id"]], "spanIds": [row["span_id"]]}
    assert (event["schemaVersion"], event["evaluationLevel"], len(event["evaluationReferenceInputs"])) == (
        "1.0",
        "TOOL_CALL",
        2,
    )
    assert {span["attributes"]["session.id"] for span in event["evaluationInput"]["sessionSpans"]} == {"good"}
    assert event | {"evaluatorId": "far", "evaluatorName": "far"} in [each.body for each in server.requests]
    assert {each.model for each in server.requests} == {ARN}


@pytest.mark.parametrize(
    ("table", "calls"),
    [({}, 2), ({"lambda_arn": f"{ARN}:live"}, 2), ({"lambda_arn": f"{ARN}:7"}, 1), ({"version": "7"}, 1)],
)
def test_a_lambda_functions_results_are_cached_only_for_a_fixed_version(one, server, table, calls):
    own = {"far": {"lambda_arn": ARN, "level": "session"} | table}
    assert [one.judge(None, [], own).of("value") for _ in range(2)] == [[1], [1]]
    assert len(server.requests) == calls


def test_lambda_calls_are_estimated_and_capped_even_under_a_cap_on_cost(many, server, monkeypatch):
    monkeypatch.setattr(budget, "DEFAULT_MAX_CALLS", 7)
    own = {"far": {"lambda_arn": ARN, "level": "trace"}}
    judged = many.judge(None, [], own, max_cost=1)
    assert judged.incomplete_reasons == ["Judging stopped at --max-calls 7, after 3 of 30 sessions."]
    assert (len(server.requests), judged.usage) == (6, {})
    assert judged.of(status="skipped") == ["skipped"] * 54
    estimate = tracegrade.estimate("loaded", config=settings_of(None, [], own))
    assert (estimate.calls, estimate.total.output_tokens, estimate.cap) == (60, 0, "--max-calls 7")


@pytest.mark.parametrize("content", [True, False])
def test_an_error_is_quoted_in_the_log_only_with_content(one, content):
    code("def f(session): return {}[session.turns[0].user_prompt]")
    notes = []
    progress = type("Notes", (Progress,), {"note": staticmethod(notes.append)})()
    one.run(None, [], {"mine": {"function": "mine.py:f"}}, content=content, progress=progress)
    (note,) = notes
    assert note.startswith("mine failed on 1 of its targets.") and ("Question 0.0?" in note) == content


def test_a_missing_lambda_function_stops_the_run(one, server):
    server.answer = lambda request: Fault(404, "ResourceNotFoundException")
    with pytest.raises(TracegradeError, match="Check the name"):
        one.judge(None, [], {"far": {"lambda_arn": ARN, "level": "session"}})


@pytest.mark.parametrize(
    "answer", [Fault(headers={"X-Amz-Function-Error": "Unhandled"}), {"value": 1}, {"label": "PASS", "value": 7}]
)
def test_a_lambda_function_that_never_gives_a_score_stops_the_run(many, server, answer):
    server.answer = lambda request: answer
    with pytest.raises(TracegradeError, match="20 calls in a row"):
        many.judge(None, [], {"far": {"lambda_arn": ARN, "level": "trace"}}, concurrency=1)
    assert len(server.requests) == 20


def test_a_lambda_function_may_answer_with_an_error_code_every_time(many, server):
    server.answer = lambda request: {"errorCode": "NoRefundHere"}
    assert many.judge(None, [], {"far": {"lambda_arn": ARN, "level": "trace"}}).of() == ["error"] * 60


def test_ready_made_checks_and_queries(shop):
    own = {
        "all": {"keywords": ["LATE", "it is"]},
        "any": {"keywords": ["l.te", "true}", "it's"], "expect": "any"},
        "none": {"regex": r"la\w+", "expect": "none"},
        "schema": {"json_schema": {"type": "object", "required": ["ok"]}},
        "query": {"level": "trace", "sql": "select session_id, trace_id, answered as value from turns; -- done"},
    }
    rows = shop.run(None, [], own).sql(
        "select evaluator, list(coalesce(value::int::text, if(applies, 'skip', 'n/a')) "
        "order by session_id, turn_index) "
        "from scores join turns using (session_id, trace_id) where evaluator not like '%.%' group by evaluator"
    )
    assert dict(rows.rows()) == {
        "all": ["0", "1", "0", "skip"],
        "any": ["0", "0", "1", "skip"],
        "none": ["n/a", "0", "1", "skip"],
        "schema": ["0", "0", "1", "skip"],
        "query": ["0", "1", "1", "skip"],
    }


@pytest.mark.slow
def test_a_querys_rows_are_checked(one):
    def scores(value, source="sessions"):
        own = {"mine": {"level": "session", "sql": f"select session_id, {value} as value from {source}", "high": 5}}
        return one.run(None, [], own).sql("select status, value from scores where evaluator = 'mine'").rows()

    assert scores(6) == [("error", None)]
    with pytest.raises(UsageError, match="several rows for one target"):
        scores(5, "sessions, range(2)")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (JUDGE | {"instructions": "Rate {contxt}"}, "Did you mean 'context'"),
        (JUDGE | {"instructions": "Rate {tool_turn}"}, "At trace level there are"),
        (JUDGE | {"instructions": "Rate it"}, "no placeholder"),
        (JUDGE | {"level": None}, "needs a level"),
        (JUDGE | {"scale": [SCALE[0], {"label": "Good"}]}, "every label of a scale a value"),
        (JUDGE | {"regex": "a"}, "regex cannot be used with instructions"),
        ({"level": "trace"}, "needs one of"),
        ({"base": "Helpfullness"}, "Did you mean 'Helpfulness'"),
        ({"function": "mine.py:g"}, "has no function 'g'"),
        ({"function": "mine.py:f", "level": "trace"}, r"must take \(session, turn\)"),
        ({"function": "absent.py:f"}, "cannot load"),
        ({"config": "mine.py"}, "as JSON"),
        ({"regex": "(?<=a)b"}, "not RE2"),
        ({"level": "trace", "sql": "select session_id, 1 as value from sessions"}, "trace_id"),
        ({"json_schema": {"type": "thing"}}, "not a JSON Schema"),
    ],
)
def test_a_wrong_definition_is_refused_before_loading(table, message):
    code("def f(session): pass")
    with pytest.raises((UsageError, ValueError), match=message):
        plan_scoring(settings_of(OPENAI, [], {"mine": table}), [])


@pytest.mark.slow
def test_the_examples_score_the_sample(server):
    result = tracegrade.run(ROOT / "sample_data/before", config=ROOT / "examples/evaluators/tracegrade.toml")
    summary = result.sql("select evaluator, scored > 0 and errors = 0 from summary where evaluator not like '%.%'")
    names = ["looked_before_acting", "few_spans", "fast_turn", "no_card_numbers", "no_jargon"]
    assert dict(summary.rows()) == dict.fromkeys(names, True) and not server.requests


@pytest.mark.slow
def test_labels_without_values_reach_the_report_and_give_no_mean(shop, server):
    shop.copy_store()
    own = {"quality": {"config": ROOT / "examples/evaluators/support_quality.json"}}
    result = tracegrade.run("loaded", config=settings_of(None, [], own), minimums={"quality/topic": 0.5})
    assert result.sql("select mean, scored from summary where evaluator = 'quality/topic'").rows() == [(None, 1)]
    assert result.exit_code == 3 and "quality/topic" in (result.report_folder / "baseline.html").read_text()
