import itertools
import re
import socket

import pytest

from support.judge_server import THROTTLED, Fault
from support.judging import BEDROCK, OPENAI, Loaded, numbered_sessions
from support.telemetry import Session, Tool, Turn
from tracegrade import TracegradeError

pytestmark = pytest.mark.slow

PRICES = {"judge": {"input": 10, "output": 100, "cache_read": 1}}
both = pytest.mark.parametrize("model", [OPENAI, BEDROCK])


def test_openai_is_asked_for_a_json_schema(one, server):
    server.answer = lambda request: "very helpful"
    judged = one.judge(prices=PRICES)
    body = server.requests[0].body
    assert body["response_format"]["type"] == "json_schema" and body["response_format"]["json_schema"]["strict"]
    assert (body["model"], body["temperature"], body["max_completion_tokens"]) == ("judge", 0, 2000)
    assert (judged.of("value"), judged.of("label")) == ([0.83], ["Very Helpful"])
    assert judged.usage["Builtin.Helpfulness"]["cost_usd"] == pytest.approx(0.007)


def test_a_reply_in_parts_is_read_without_its_thinking(one, server):
    parts = [{"type": "text", "text": '{"label": "Very Helpful"}'}, {"type": "thinking", "thinking": "{}"}]
    server.answer = lambda request: Fault(text=parts)
    assert one.judge().of("value") == [0.83]


def test_bedrock_caches_a_transcript_only_where_judges_share_it(one, server):
    judged = one.judge(BEDROCK, ["Helpfulness", "Coherence", "GoalSuccessRate"], prices=PRICES)
    contents = sorted((each.body["messages"][0]["content"] for each in server.requests), key=len)
    assert [[next(iter(block)) for block in content] for content in contents] == [
        ["text", "text"],
        *[["text", "cachePoint", "text"]] * 2,
    ]
    assert contents[1][0] == contents[2][0] and "Question 0.0?" in contents[1][0]["text"]
    assert judged.of("value") == [1, 1, 1]
    assert judged.usage["Builtin.Coherence"]["cost_usd"] == pytest.approx(0.0071)


@both
def test_failures_are_errors_and_are_not_cached(many, server, model):
    faults = {
        "Question 1.1?": (Fault(hang_seconds=3), "timed out"),
        "Question 2.1?": (Fault(cut=True), "cut off"),
        "Question 3.1?": (
            Fault(text='{"reasoning": "It', stop="length" if model == OPENAI else "max_tokens"),
            "token limit",
        ),
        "Question 4.1?": (Fault(text="I would say it is fine."), "unreadable"),
        "Question 5.1?": (Fault(text='{"reasoning": "", "label": "Great"}'), "no label of the scale"),
        "Question 6.1?": (
            Fault(refusal="I cannot", stop="guardrail_intervened"),
            "refused" if model == OPENAI else "guardrail",
        ),
        "Question 7.1?": (Fault(500, "InternalServerException"), "service failed"),
        "Question 8.1?": (Fault(400, "ValidationException", "Input is too long"), "max_transcript_chars"),
        "Question 9.1?": (THROTTLED, "throttling"),
    }
    server.answer = lambda request: next((fault for key, (fault, _) in faults.items() if key in request.text), None)
    judged = many.judge(model, timeout_seconds=1.5, attempts=1, concurrency=4)
    errors = judged.of("explanation", status="error")
    assert [words in error for error, (_, words) in zip(errors, faults.values(), strict=True)] == [True] * 9
    assert set(judged.of("value", status="error")) == {None} and judged.findings["evaluator_errors"]["count"] == 9
    server.answer = lambda request: None
    server.requests.clear()
    assert many.judge(model).of() == ["scored"] * 60 and len(server.requests) == 9


@both
def test_passing_failures_are_tried_again(one, server, model):
    answers = iter([THROTTLED, THROTTLED, Fault(503, "ServiceUnavailableException"), Fault(cut=True), None])
    server.answer = lambda request: next(answers)
    judged = one.judge(model)
    assert judged.of() == ["scored"] and judged.usage["Builtin.Helpfulness"]["calls"] == 3


def test_throttling_lowers_the_calls_in_flight(many, server):
    server.delay_seconds = 0.01
    server.answer = lambda request: THROTTLED if server.in_flight > 2 else None
    assert many.judge(concurrency=16).of() == ["scored"] * 60
    assert server.most_in_flight > 2 and len(server.requests) < 120


@pytest.mark.parametrize(
    ("model", "fault", "remedy"),
    [
        (OPENAI, Fault(401, "invalid_api_key"), "OPENAI_API_KEY"),
        (OPENAI, Fault(429, "insufficient_quota"), "credit"),
        (OPENAI, Fault(404, "model_not_found"), "model's name"),
        (BEDROCK, Fault(403, "ExpiredTokenException"), "Sign in"),
        (BEDROCK, Fault(400, "ValidationException", "The provided model identifier is invalid."), "identifier"),
        ("agentcore", Fault(403, "AccessDeniedException"), "allowed Evaluate"),
    ],
)
def test_bad_credentials_or_an_unknown_model_cost_one_request(many, server, model, fault, remedy):
    server.answer = lambda request: fault
    with pytest.raises(TracegradeError, match=remedy) as raised:
        many.judge(model)
    assert (raised.value.exit_code, len(server.requests)) == (4, 1)


def test_a_judge_that_is_not_there_stops_the_run(one, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(TracegradeError, match="cannot be reached"):
            one.judge()


def test_a_judge_that_breaks_stops_the_run_and_keeps_its_verdicts(many, server):
    count = itertools.count()
    server.answer = lambda request: None if next(count) < 5 else Fault(500)
    with pytest.raises(TracegradeError, match="20 times in a row"):
        many.judge(concurrency=1, attempts=1)
    server.answer = lambda request: None
    assert len(server.requests) == 25 and many.judge().usage["Builtin.Helpfulness"]["cached"] == 5


@pytest.mark.parametrize(
    ("model", "fault", "reason"),
    [
        (OPENAI, Fault(text="Hello!"), "unreadable: 'Hello!'"),
        (BEDROCK, Fault(text='{"label": "Great"}'), "no label of the scale"),
        (OPENAI, Fault(stop="length"), "max_output_tokens"),
        (OPENAI, Fault(refusal="I cannot"), "refused"),
    ],
)
def test_a_judge_that_never_gives_a_verdict_stops_the_run(many, server, model, fault, reason):
    server.answer = lambda request: fault
    with pytest.raises(
        TracegradeError, match=f"(?s)Helpfulness got no verdict from {model} in 20 calls.*{reason}"
    ) as raised:
        many.judge(model, concurrency=1)
    assert (raised.value.exit_code, len(server.requests)) == (4, 20)


def test_one_judges_verdicts_do_not_hide_that_another_gives_none(many, server):
    server.answer = lambda request: Fault(text="marker") if "Above And Beyond" in request.text else None
    with pytest.raises(TracegradeError, match="Helpfulness got no verdict") as raised:
        many.run(OPENAI, ["Coherence", "Helpfulness"], content=False)
    assert "marker" not in str(raised.value)


def test_a_judge_that_turns_unreadable_stops_the_run_after_20_sessions(many, server):
    many.judge(sample=2)
    server.answer = lambda request: Fault(text="?")
    with pytest.raises(TracegradeError, match="39 calls in a row"):
        many.judge(concurrency=1)


@pytest.mark.parametrize(
    ("unreadable", "count"), [(r"Question \d+\.1", 30), (r"Question \d*[0-6]\.", 42)], ids=["turns", "sessions"]
)
def test_a_judge_that_is_often_unreadable_goes_on_and_so_does_a_rerun(many, server, unreadable, count):
    """The failures come back first, and the rerun asks about nothing else."""
    server.answer = lambda request: Fault(text="?") if re.search(unreadable, request.text) else Fault(hang_seconds=0.3)
    for _ in range(2):
        assert len(many.judge(concurrency=64).of(status="error")) == count


def test_one_long_session_that_the_judge_refuses_does_not_stop_the_run(tmp_path, server):
    server.answer = lambda request: Fault(refusal="I cannot")
    assert Loaded(tmp_path, numbered_sessions(1, turns=25)).judge().of() == ["error"] * 25


def test_a_minimum_gets_no_verdict_from_an_unreadable_judge(shop, server):
    server.answer = lambda request: Fault(text="?")
    assert shop.run(minimums={"Helpfulness": 0.5}).exit_code == 3


@both
def test_options_that_a_model_refuses_are_dropped(one, server, model):
    def answer(request):
        sent = {*request.body, *request.body.get("inferenceConfig", ())}
        refused = sent & {"temperature", "outputConfig", "response_format", "max_completion_tokens"}
        return Fault(400, "ValidationException", f"Unsupported parameter: {min(refused)}") if refused else None

    server.answer = answer
    judged = one.judge(model, ["Helpfulness", "Coherence"])
    assert judged.of("value") == [1, 1] and sum(row["calls"] for row in judged.usage.values()) == 2
    assert "2000" in str(server.requests[-1].body)


def test_agentcore_gets_one_session_a_call_and_targets_in_tens(tmp_path, server):
    loaded = Loaded(tmp_path, [*numbered_sessions(1, turns=23), Session([Turn(tools=[Tool("a"), Tool("b")])], id="t")])

    def answer(request):
        ids = request.body.get("evaluationTarget", {}).get("traceIds", [])
        return {ids[0]: {"errorCode": "LogEventMissingException"}, ids[1]: None} if len(ids) == 3 else None

    server.answer = answer
    judged = loaded.judge("agentcore", ["Helpfulness", "GoalSuccessRate", "ToolParameterAccuracy"])
    sizes = [(r.model, sum(map(len, r.body.get("evaluationTarget", {}).values()))) for r in server.requests]
    assert sorted(size for _, size in sizes) == [0, 0, 1, 2, 3, 10, 10]
    assert judged.of("turn_index", status="error") == [20, 21] and len(judged.of(status="scored")) == 26
    assert judged.of("explanation", status="error")[0].startswith("LogEventMissingException")
    assert judged.usage["Builtin.GoalSuccessRate"]["cost_usd"] == pytest.approx(2 * (300 * 2.4 + 40 * 12) / 1e6)
    server.requests.clear()
    assert loaded.judge("agentcore").of() == ["scored"] * 24
    assert [len(each.body["evaluationTarget"]["traceIds"]) for each in server.requests] == [2]


def test_agentcore_gets_the_ground_truth_and_no_crashes(shop, server):
    judged = shop.judge("agentcore", ["Correctness"])
    (request,) = server.requests
    whole, turn = request.body["evaluationReferenceInputs"]
    assert whole["assertions"] == [{"text": "Looks up the order"}]
    assert turn["context"]["spanContext"]["traceId"] == judged.of("trace_id", session_id="good")[0]
    assert judged.of("value") == [0, 1, 1, None]


def test_a_refused_key_is_not_repeated(one, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "marker0key0marker")
    server.answer = lambda request: Fault(401, message="Received the key marker0key0marker")
    with pytest.raises(TracegradeError, match=r"Received the key \[masked\]"):
        one.judge()
