"""Telemetry with pieces missing, doubled or oddly wrapped. A case is a trace, its turn, and its findings."""

import json

import pytest

from support.recordings import stored_turns
from support.spans import Trace, parts
from support.telemetry import write_records

STRANDS = "strands.telemetry.tracer"
LANGCHAIN = "openinference.instrumentation.langchain"
CALL = {"type": "tool_call", "id": "c1", "name": "stock", "arguments": {"sku": "A"}}
REPLAY = parts("user", "Stock?") + parts("assistant", CALL)
REPLAY += parts("tool", {"type": "tool_call_response", "id": "c1", "response": "3 left"})
USE = [{"toolUse": {"toolUseId": "t1", "name": "stock", "input": {"sku": "A"}}}]
FAILURE = [{"toolResult": {"toolUseId": "t1", "status": "error", "content": [{"text": "no such item"}]}}]


def blocks(role, content):
    return role, {"content": json.dumps(content)}


def choice(content, reason):
    return "assistant", {"message": json.dumps(content), "finish_reason": reason}


def chain(given, returned):
    return {"openinference.span.kind": "CHAIN", "input.value": given, "output.value": returned}


def state(*messages):
    return {"messages": [{"role": role, "content": content} for role, content in messages]}


def with_tool(name, arguments=None, result=None, **options):
    return Trace(name).agent("Q", "A").tool("stock", 1, 2, arguments, result, **options)


def long_history(name, is_split):
    roles = ["system", *["user", "assistant"] * 20, "user"]
    texts = {f"llm.input_messages.{i}.message.content": f"Text {i}" for i in range(len(roles))}
    attributes = {f"llm.input_messages.{i}.message.role": role for i, role in enumerate(roles)}
    attributes |= {"openinference.span.kind": "LLM", **({} if is_split else texts)}
    trace = Trace(name).agent(None, "A").span("chat", 1, 2, attributes, parent="agent")
    return trace.event_record("chat", 2, [("user", text) for text in texts.values()], []) if is_split else trace


CASES = [
    (
        Trace("model-spans-alone")
        .chat("ask", 0, 1, "Stock?", parts("assistant", CALL), parent=None)
        .chat("answer", 2, 3, REPLAY, "Three.", parent=None),
        {"user_prompt": "Stock?", "response": "Three.", "prompt_source": "model", "response_source": "model"}
        | {"calls": [("stock", {"sku": "A"}, "3 left", False)], "input_tokens": 200},
        [],
    ),
    (
        Trace("event-records-alone", STRANDS)
        .event_record("ask", 1, [blocks("user", [{"text": "Stock?"}])], [choice(USE, "tool_use")])
        .event_record("answer", 3, [blocks("tool", FAILURE)], [choice([{"text": "None."}], "end_turn")])
        .event_record("agent", 4, [blocks("user", [{"text": "Stock?"}])], [("assistant", {"message": "None."})]),
        {"user_prompt": "Stock?", "response": "None.", "model_call_count": 2, "input_tokens": None}
        | {"calls": [("stock", {"sku": "A"}, "no such item", True)]},
        ["spans_missing"],
    ),
    (
        Trace("spans-alone", STRANDS).agent().chat("chat", 1, 2).tool("stock", 2, 3),
        {"user_prompt": None, "response": None, "answered": None, "failed": False}
        | {"calls": [("stock", None, None, False)]},
        ["content_missing"],
    ),
    (
        Trace("agent-span-lost", STRANDS).chat("ask", 0, 1, "Stock?", parts("assistant", "Let me see.", CALL)),
        {"user_prompt": "Stock?", "response": None, "answered": None, "failed": False},
        ["last_spans_lost"],
    ),
    (
        Trace("one-span-lost").agent("Q", "A").event_record("gone", 2, [("user", "Q")], [("assistant", "A")]),
        {"response": "A"},
        ["content_without_span"],
    ),
    (
        Trace("tool-span-lost")
        .agent("Stock?", "Three.")
        .chat("ask", 1, 2, "Stock?", parts("assistant", CALL))
        .chat("answer", 3, 4, REPLAY, "Three."),
        {"calls": [("stock", {"sku": "A"}, "3 left", False)]},
        [],
    ),
    (
        Trace("request-never-run").agent("Stock?").chat("ask", 1, 2, "Stock?", parts("assistant", "Let me see.", CALL)),
        {"calls": [], "response": None, "answered": False, "failed": False},
        [],
    ),
    (Trace("no-session", session=False).agent("Q", "A"), {"session_id": "trace:{id}"}, ["session_id_missing"]),
    (
        Trace("conversation-id", session=False).agent("Q", "A", attributes={"gen_ai.conversation.id": "c-1"}),
        {"session_id": "c-1"},
        [],
    ),
    (
        Trace("two-sessions").agent("Q", "A").chat("chat", 1, 2, attributes={"session.id": "another"}),
        {"session_id": "two-sessions"},
        ["session_id_conflict"],
    ),
    (
        Trace("nested-records-of-one-request")
        .agent("Q", "A", attributes={"gen_ai.usage.input_tokens": 9999})
        .chat("outer", 1, 4, tokens=())
        .chat("inner", 2, 3, parent="outer", scope="opentelemetry.instrumentation.openai"),
        {"model_call_count": 1, "input_tokens": 100, "output_tokens": 10},
        [],
    ),
    (
        Trace("sibling-records-of-one-request")
        .agent("Q", "A")
        .chat("framework", 1, 4)
        .chat("client", 2, 3, scope="opentelemetry.instrumentation.openai"),
        {"model_call_count": 1, "input_tokens": 100},
        [],
    ),
    (
        Trace("parallel-requests").agent("Q", "A").chat("one", 1, 4).chat("two", 2, 3),
        {"model_call_count": 2, "input_tokens": 200},
        [],
    ),
    (
        Trace("wrapper-around-retries")
        .agent("Q", "A")
        .chat("wrapper", 1, 6, tokens=(200, 20))
        .chat("first", 2, 3, parent="wrapper")
        .chat("second", 4, 5, parent="wrapper"),
        {"model_call_count": 2, "input_tokens": 200},
        [],
    ),
    (
        Trace("some-tokens-unknown")
        .agent("Q", "A")
        .chat("one", 1, 2)
        .chat("two", 3, 4, tokens=(), droppedAttributesCount=2),
        {"model_call_count": 2, "input_tokens": None, "cost_usd": None},
        ["attributes_dropped"],
    ),
    (
        Trace("agent-total").agent("Q", "A", attributes={"gen_ai.usage.input_tokens": "70"}),
        {"model_call_count": None, "input_tokens": 70, "token_source": "agent"},
        [],
    ),
    (
        Trace("recovered").agent("Q", "A").chat("one", 1, 2, tokens=(), error="throttled").chat("two", 3, 4),
        {"failed": False, "model_call_count": 2, "input_tokens": 100},
        [],
    ),
    (
        Trace("unrelated-error").agent("Q", "A").span("probe", 1, 2, parent="agent", error="404"),
        {"failed": False},
        [],
    ),
    (
        Trace("paused")
        .agent("Q", error="GraphInterrupt(value='approve?')")
        .tool("pay", 1, 2, error="GraphInterrupt()"),
        {"failed": False, "answered": None, "calls": [("pay", None, None, False)]},
        ["response_missing"],
    ),
    (Trace("crashed").agent("Q", error="boom"), {"failed": True, "answered": False, "error": "boom"}, []),
    (
        Trace("redacted").agent("[REDACTED]", "[REDACTED]"),
        {"user_prompt": None, "response": None, "answered": None},
        ["content_redacted"],
    ),
    (
        Trace("cut")
        .agent("Q", attributes={"gen_ai.output.messages": '[{"role": "assistant", "parts": [{"ty'})
        .chat("chat", 1, 2, "Q", "Whole."),
        {"response": "Whole.", "response_source": "model"},
        ["content_cut"],
    ),
    (Trace("half-an-emoji").agent("Q", "A", attributes={"note": "cut \ud83d"}), {"response": "A"}, []),
    (
        Trace("parents-in-a-circle").agent("Q", "A", parent="chat").chat("chat", 1, 2),
        {"response": "A", "model_call_count": 1},
        [],
    ),
    (
        Trace("state-with-history", LANGCHAIN).span(
            "agent", 0, 9, chain(state(("user", "Now?")), state(("user", "Old?"), ("ai", "Old."), ("user", "Now?")))
        ),
        {"user_prompt": "Now?", "response": None, "answered": False},
        [],
    ),
    (
        Trace("retrieval-chain", LANGCHAIN)
        .span("agent", 0, 9, chain({"question": "Why?"}, {"answer": "Because.", "context": ["a page"]}))
        .span("search", 1, 2, {"openinference.span.kind": "RETRIEVER"}, parent="agent")
        .chat("chat", 3, 4, "Use this page.\nQuestion: Why?", "Because."),
        {"user_prompt": "Why?", "response": "Because.", "calls": []},
        [],
    ),
    (
        Trace("object-dump").agent("Q", "ResponseOutputMessage(id='m1', content=[])").chat("chat", 1, 2, "Q", "A"),
        {"response": "A", "response_source": "model"},
        [],
    ),
    (
        Trace("any-scope-with-invocation-attributes", "my.app").span(
            "handler",
            0,
            1,
            {"agentcore.invocation.user_prompt": '{"a": 1}', "agentcore.invocation.agent_response": "A"},
        ),
        {"user_prompt": '{"a": 1}', "response": "A"},
        [],
    ),
    (
        with_tool("python-repr", "{'sku': '빨강', 'all': True}", '{"note": "\\ube68\\uac15"}'),
        {"calls": [("stock", {"sku": "빨강", "all": True}, '{"note":"빨강"}', False)]},
        [],
    ),
    (
        with_tool("code-is-not-run", "{'a': __import__('os').getpid()}", "ok"),
        {"calls": [("stock", "{'a': __import__('os').getpid()}", "ok", False)]},
        [],
    ),
    (
        with_tool("failure-only-in-the-result", {}, {"content": [{"type": "text", "text": "denied"}], "isError": True}),
        {"calls": [("stock", {}, "denied", True)]},
        [],
    ),
    (
        with_tool("own-json-stays-whole", {"args": ["x"], "mode": 1}, {"output": "x", "status": "error"}),
        {"calls": [("stock", {"args": ["x"], "mode": 1}, '{"output": "x", "status": "error"}', False)]},
        [],
    ),
    (
        Trace("equal-calls-are-two").agent("Q", "A").tool("stock#1", 1, 2, {}, "3").tool("stock#2", 3, 4, {}, "3"),
        {"calls": [("stock", {}, "3", False)] * 2},
        [],
    ),
    (
        Trace("ordinary-transfer", STRANDS).agent("Q", "A").tool("transfer_to_human_agents", 1, 2, {}, "done"),
        {"calls": [("transfer_to_human_agents", {}, "done", False)]},
        [],
    ),
    (
        Trace("tool-added")
        .agent("Q", "A")
        .chat("one", 1, 2, attributes={"gen_ai.tool.definitions": [{"name": "search"}]})
        .tool("search", 2, 3, {}, "ok")
        .chat("two", 3, 4, attributes={"gen_ai.tool.definitions": [{"name": "search"}, {"name": "found"}]})
        .tool("found", 4, 5, {}, "ok")
        .tool("invented", 5, 6, {}, "ok"),
        {"tool_call_count": 3},
        [],
    ),
    (long_history("long-history-unified", is_split=False), {"user_prompt": "Text 41", "response": "A"}, []),
    (long_history("long-history-split", is_split=True), {"user_prompt": "Text 41", "response": "A"}, []),
]
NOT_TURNS = [
    Trace("embeddings").span("embed", 0, 1, {"gen_ai.operation.name": "embeddings", "gen_ai.usage.input_tokens": 5}),
    Trace("agent-creation", session=False).span("create", 0, 1, {"gen_ai.operation.name": "create_agent"}),
    Trace("unknown-scope", "my agent's tracer").agent("Q", "A"),
]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("imperfect") / "spans.jsonl"
    traces = [trace for trace, *_ in CASES] + NOT_TURNS
    path.write_text("".join(json.dumps(record) + "\n" for trace in traces for record in trace.records))
    return path


@pytest.fixture(scope="module")
def db(load_run, archive):
    with load_run(archive).connect() as db:
        yield db


@pytest.fixture(scope="module")
def turns(db):
    return stored_turns(db)


@pytest.fixture(scope="module")
def findings(db):
    return db.rows("select * from findings")


@pytest.mark.parametrize(("trace", "expected", "kinds"), CASES, ids=[trace.name for trace, *_ in CASES])
def test_turn_and_findings(trace, expected, kinds, turns, findings):
    turn = turns[trace.id]
    calls = [
        (c["name"], c["arguments"] and json.loads(c["arguments"]), c["result"], c["failed"]) for c in turn["calls"]
    ]
    seen = turn | {"calls": calls, "session_id": turn["session_id"].replace(trace.id, "{id}")}
    assert {column: seen[column] for column in expected} == expected
    assert [each["kind"] for each in findings if each["example"] == f"trace {trace.id}"] == kinds


def test_a_tool_that_is_added_during_a_turn_is_declared(turns, db):
    declared = db.rows("select name, declared from tool_calls where session_id = 'tool-added' order by call_index")
    assert [tuple(row.values()) for row in declared] == [("search", True), ("found", True), ("invented", False)]


def test_a_long_history_keeps_its_system_prompt_and_every_message(db):
    for name in ("long-history-unified", "long-history-split"):
        assert db.value(f"select system_prompt from agents where session_id = '{name}'") == "Text 0"
        texts = db.value(f"select list(content order by message_index) from messages where session_id = '{name}'")
        assert texts == [f"Text {i}" for i in range(42)]


def test_traces_without_agent_activity_are_not_turns(turns, db):
    assert turns.keys() == {trace.id for trace, *_ in CASES}
    assert db.value("select count(distinct trace_id) from spans") == len(CASES) + len(NOT_TURNS) - 1


def test_remedies_name_what_to_change(findings):
    remedies = {each["kind"]: each["remedy"] for each in findings}
    assert "/agents/spans-alone" in remedies["content_missing"]
    assert "Transaction Search" in remedies["spans_missing"]
    assert "finally:" in remedies["last_spans_lost"]
    assert """--scope 'my agent'"'"'s tracer'""" in remedies["scope_left_out"]


def test_a_scope_pattern_admits_what_was_left_out(load_run, tmp_path):
    archive = write_records(tmp_path / "spans.jsonl", NOT_TURNS[2].records)
    left_out, admitted = (load_run(archive, store=tmp_path / "store", scopes=scopes) for scopes in ([], ["my agent*"]))
    assert [row["kind"] for row in left_out.connect().rows("select kind from findings")] == [
        "no_agent_spans",
        "scope_left_out",
    ]
    assert admitted.connect().rows("select response from turns") == [{"response": "A"}]
