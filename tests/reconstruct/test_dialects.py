"""Habits of instrumentations that no kept recording shows, and results that could be given to the wrong call."""

import json

import pytest

from support.recordings import stored_turns
from support.spans import Trace, parts
from support.telemetry import write_records

KIND, OPERATION = "openinference.span.kind", "gen_ai.operation.name"
OPENINFERENCE = "openinference.instrumentation."
JSON = "application/json"


def call(sku, name="stock", **fields):
    return parts("assistant", {"type": "tool_call", "name": name, "arguments": sku and {"sku": sku}, **fields})


def result(text, **fields):
    return parts("tool", {"type": "tool_call_response", "response": text, **fields})


def indexed(side, *messages):
    return {KIND: "LLM"} | {
        f"llm.{side}_messages.{index}.message.{key}": value
        for index, message in enumerate(messages)
        for key, value in message.items()
    }


def indexed_call(name, call_id):
    fields = {"id": call_id, "function.name": name, "function.arguments": "{}"}
    return {"role": "assistant"} | {f"tool_calls.0.tool_call.{key}": value for key, value in fields.items()}


def without_ids(name, history, *, has_request_between=False):
    """Stock of B is asked for, and the agent's next request has this history."""
    own, other = ({"gen_ai.tool.definitions": [{"name": tool}]} for tool in ("stock", "refund"))
    trace = Trace(name).agent("Q", "A").chat("asks", 1, 2, "Q", call("B"), attributes=own)
    if has_request_between:
        trace.chat("between", 3, 4, "Other", "Done.", attributes=other)
    return trace.chat("answers", 5, 6, parts("user", "Old?") + history, "A", attributes=own)


def one_id_twice(name, errors):
    trace = Trace(name, OPENINFERENCE + "anthropic").agent("Q", "A")
    history, blocks = [{"role": "user", "content": "Q"}], []
    for index, is_error in enumerate([*errors, None]):
        said = {"role": "assistant", "content": "A"} if is_error is None else indexed_call("stock", "c1")
        request = {"input.value": {"messages": [{"role": "user", "content": [block]} for block in blocks]}}
        attributes = indexed("input", *history) | indexed("output", said) | request
        trace.span(f"chat {index}", index, index + 1, attributes, parent="agent")
        history += [said, {"role": "user", "tool_call_id": "c1", "content": f"Result {index}"}]
        blocks.append({"type": "tool_result", "tool_use_id": "c1", "is_error": is_error})
    return trace


def litellm_callback():
    replay = [*call("A", id="c1"), parts("tool", "3 left")[0] | {"tool_call_id": "c1"}]
    trace = Trace("litellm-callback").agent("Q", "A").chat("asks", 1, 2, "Q", call("A", id="c1"))
    return trace.chat("answers", 3, 4, parts("user", "Q") + replay, "A")


def litellm_indexes(name, texts, whole_request):
    """Indexed results have no ids."""
    asks = indexed("input", {"role": "user", "content": "Q"}) | indexed("output", indexed_call("stock", "c1"))
    history = [{"role": "tool", "content": text} for text in texts]
    answers = indexed("input", *history) | {"input.mime_type": JSON, "input.value": whole_request}
    answers |= indexed("output", {"role": "assistant", "content": "A"})
    trace = Trace(name, OPENINFERENCE + "litellm").agent("Q", "A")
    return trace.span("asks", 1, 2, asks, parent="agent").span("answers", 3, 4, answers, parent="agent")


def mastra():
    """One `chat` span covers the whole loop. A processor has an agent of its own check the answer."""
    trace = Trace("mastra", "@mastra/otel-bridge").agent().chat("loop", 1, 6, "Q", "A", tokens=(300, 30))
    trace.span("step", 1, 3, {OPERATION: "model_step"}, parent="loop")
    trace.tool("stock", 2, 3, {"sku": "A"}, "3 left", parent="step")
    trace.span("processor", 7, 9, {OPERATION: "processor_run"}, parent="agent")
    return trace.agent(name="moderator", start=7, end=9, parent="processor").chat(
        "check", 7, 9, "A", "Safe.", parent="moderator"
    )


def dspy(name, fields):
    """A module whose input and outputs have names of their own."""
    written = "".join(f"[[ ## {field} ## ]]\n{text}\n\n" for field, text in fields.items()) + "[[ ## completed ## ]]"
    usage = "input_tokens=100, output_tokens=10, total_tokens=110, cache_read_tokens=80, cache_write_tokens=None"
    printed = json.dumps(f"Response(\n    text={written!r},\n    usage=Usage({usage}),\n)")
    module = {KIND: "CHAIN", "input.value": {"input_args": {"complaint": "Q"}}, "output.value": fields}
    trace = Trace(name, OPENINFERENCE + "dspy").span("Support.forward", 0, 9, module)
    return trace.span("LM.__call__", 1, 2, {KIND: "LLM", "output.value": printed}, parent="Support.forward")


def stream(name, *, server_error=None, tokens=(), **options):
    trace = Trace(name).span("server", 0, 9, error=server_error)
    return trace.chat("chat", 1, 2, "Q", "It was", tokens, parent="server", **options)


def vercel_stream():
    """Only the finish reason shows the error."""
    ending = {"ai.prompt": {"prompt": "Q"}, "ai.response.text": "It was", "ai.response.finishReason": "error"}
    trace = Trace("vercel-stream", "ai").span("agent", 0, 9, ending | {"ai.operationId": "ai.streamText"})
    return trace.span("chat", 1, 2, ending | {"ai.operationId": "ai.streamText.doStream"}, parent="agent")


FINISHED = {"gen_ai.response.finish_reasons": ["stop"]}
BROKEN, WHOLE = {"response": None, "failed": True, "answered": False}, {"response": "It was", "failed": False}
NAMED = {"name": "stock"}
ANSWERED = call(None) + result("old", **NAMED) + parts("assistant", "Old.") + parts("user", "Q")
RESULTS = [{"role": "tool", "tool_call_id": key, "content": text} for key, text in (("c1", "3 left"), ("c2", "9 left"))]
FINISH = {KIND: "TOOL", "input.value": {"kwargs": {}}, "output.value": '"Completed."'}
UNKNOWN, FOUND = {"calls": [(None, None)]}, {"calls": [("3 left", False)]}
CASES = [
    (stream("stream-failed", error="overloaded", tokens=(100, 1)), BROKEN),
    (stream("stream-failed-unmarked", server_error="overloaded"), BROKEN),
    (vercel_stream(), BROKEN),
    (stream("stream-without-usage"), WHOLE),
    (stream("stream-closed-late", error="GeneratorExit", attributes=FINISHED), WHOLE),
    (stream("server-failed-after-stream", server_error="disk full", attributes=FINISHED), WHOLE),
    (without_ids("own-result", ANSWERED + call("B") + result("3 left", **NAMED)), FOUND),
    (without_ids("answered-since", ANSWERED), UNKNOWN),
    (without_ids("other-arguments", call("A") + result("old", **NAMED)), UNKNOWN),
    (without_ids("own-result-later", ANSWERED + call("B") + result("3 left"), has_request_between=True), FOUND),
    (without_ids("answered-since-later", ANSWERED, has_request_between=True), UNKNOWN),
    (without_ids("other-arguments-later", call("A") + result("old"), has_request_between=True), UNKNOWN),
    (one_id_twice("error-first", [True, False]), {"calls": [("Result 0", True), ("Result 1", False)]}),
    (one_id_twice("error-last", [False, True]), {"calls": [("Result 0", False), ("Result 1", True)]}),
    (litellm_callback(), FOUND),
    (litellm_indexes("whole-request", ["3 left", "9 left"], {"messages": RESULTS}), FOUND),
    (litellm_indexes("cut-request", ["3 left"], '{"messages": [{"ro'), FOUND),
    (mastra(), FOUND | {"user_prompt": "Q", "response": "A", "model_call_count": None, "input_tokens": 400}),
    (
        dspy("dspy-fields", {"reasoning": "Hm.", "reply": "A"}),
        {"user_prompt": "Q", "response": "A", "input_tokens": 100, "cache_read_tokens": 80},
    ),
    (
        dspy("dspy-finish", {"reply": "A"}).span("finish.__call__", 0, 1, FINISH, parent="Support.forward"),
        {"calls": [], "response": "A"},
    ),
]


@pytest.fixture(scope="module")
def turns(load_run, tmp_path_factory):
    records = [record for trace, _ in CASES for record in trace.records]
    return stored_turns(load_run(write_records(tmp_path_factory.mktemp("dialects") / "spans.jsonl", records)).connect())


@pytest.mark.parametrize(("trace", "expected"), CASES, ids=[trace.name for trace, _ in CASES])
def test_turn(trace, expected, turns):
    turn = turns[trace.id]
    seen = turn | {"calls": [(each["result"], each["failed"]) for each in turn["calls"]]}
    assert {column: seen[column] for column in expected} == expected


def test_a_stream_without_usage_gives_a_finding(load_run, tmp_path):
    db = load_run(write_records(tmp_path / "spans.jsonl", stream("stream").records)).connect()
    assert "tokens_missing" in db.value("select list(kind) from findings")
