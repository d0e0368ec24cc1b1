"""Telemetry with pieces missing, doubled or oddly wrapped. A case is a trace, its turn, and its findings."""

import json

import pytest

from support.recordings import stored_turns
from support.spans import OTEL, Trace, parts
from support.telemetry import write_records

STRANDS = "strands.telemetry.tracer"
LANGCHAIN = "openinference.instrumentation.langchain"
OPENAI_AGENTS = "openinference.instrumentation.openai_agents"
CREWAI = "openinference.instrumentation.crewai"
SMOLAGENTS = "openinference.instrumentation.smolagents"
KIND, TRACELOOP_KIND = "openinference.span.kind", "traceloop.span.kind"
GIVEN, RETURNED = "traceloop.entity.input", "traceloop.entity.output"
CALL = {"type": "tool_call", "id": "c1", "name": "stock", "arguments": {"sku": "A"}}
REPLAY = parts("user", "Stock?") + parts("assistant", CALL)
REPLAY += parts("tool", {"type": "tool_call_response", "id": "c1", "response": "3 left"})
CREW_PROMPT = "\nCurrent Task: Where is it?\n\nThis is the expected criteria for your final answer: A reply."
CODE_ACTION = "Thought: I must look.\n<code>\nprint(stock())\n</code>"
SPOKEN = 'It\'s "gone"\n\x07C:\\x 없음'
PICTURE = parts("user", "Old?") + parts("assistant", "Old.") + parts("user", {"type": "blob", "content": "YWJj"})
ASKING = {"role": "ai", "content": "Let me see.", "tool_calls": [{"id": "c1", "name": "stock", "args": {}}]}
RESULT = {"role": "tool", "content": "3 left", "tool_call_id": "c1"}
USE = [{"toolUse": {"toolUseId": "t1", "name": "stock", "input": {"sku": "A"}}}]
FAILURE = [{"toolResult": {"toolUseId": "t1", "status": "error", "content": [{"text": "no such item"}]}}]


def blocks(role, content):
    return role, {"content": json.dumps(content)}


def choice(content, reason):
    return "assistant", {"message": json.dumps(content), "finish_reason": reason}


def finished(text):
    return "assistant", json.dumps([parts("assistant", text)[0] | {"finish_reason": "stop"}])


def chain(given, returned):
    return {"openinference.span.kind": "CHAIN", "input.value": given, "output.value": returned}


def state(*messages):
    return {"messages": [{"role": role, "content": content} for role, content in messages]}


def graph_ending(name, *messages, **fields):
    asked = state(("user", "Q"))
    returned = {"messages": [*asked["messages"], *messages], **fields}
    return Trace(name, LANGCHAIN).span("agent", 0, 9, chain(asked, returned))


def offering(*names):
    return {"gen_ai.tool.definitions": [{"name": name} for name in names]}


def with_tool(name, arguments=None, result=None, scope=OTEL, **options):
    return Trace(name, scope).agent("Q", "A").tool("stock", 1, 2, arguments, result, **options)


def long_history(name, is_split):
    roles = ["system", *["user", "assistant"] * 20, "user"]
    texts = {f"llm.input_messages.{i}.message.content": f"Text {i}" for i in range(len(roles))}
    attributes = {f"llm.input_messages.{i}.message.role": role for i, role in enumerate(roles)}
    attributes |= {"openinference.span.kind": "LLM", **({} if is_split else texts)}
    trace = Trace(name).agent(None, "A").span("chat", 1, 2, attributes, parent="agent")
    return trace.event_record("chat", 2, [("user", text) for text in texts.values()], []) if is_split else trace


# The shapes in AgentCore's developer guide, which have fewer fields than the recordings.
DOCUMENTED = [
    (
        Trace("documented-llamaindex", "opentelemetry.instrumentation.llamaindex")
        .span("agent", 0, 0.1, {TRACELOOP_KIND: "workflow"})
        .span(
            "setup.task",
            1,
            2,
            {TRACELOOP_KIND: "task", RETURNED: {"input": [{"role": "user", "blocks": [{"text": "Q"}]}]}},
            parent="agent",
        )
        .span(
            "FunctionTool.task",
            2,
            3,
            {
                TRACELOOP_KIND: "task",
                GIVEN: {"kwargs": {}},
                RETURNED: {"blocks": [{"text": "3"}], "tool_name": "stock"},
            },
            parent="agent",
        )
        .span(
            "parse.task",
            4,
            5,
            {TRACELOOP_KIND: "task", RETURNED: {"result": {"response": {"blocks": [{"text": "A"}]}}}},
            parent="agent",
        ),
        [("stock", {}, "3", False)],
    ),
    (
        Trace("documented-openai-agents", OPENAI_AGENTS)
        .span("agent", 0, 9, {KIND: "AGENT"})
        .span("response", 1, 2, {KIND: "LLM", "llm.token_count.prompt": 100}, parent="agent")
        .event_record(
            "response",
            2,
            [("user", "Be brief."), ("user", "Q")],
            [("assistant", json.dumps({"output": [{"type": "message", "content": [{"text": "A"}]}]}))],
        ),
        [],
    ),
    (
        Trace("documented-adk", "openinference.instrumentation.google_adk").span(
            "invocation",
            0,
            9,
            chain({"new_message": {"parts": [{"text": "Q"}]}}, {"content": {"parts": [{"text": "A"}]}}),
        ),
        [],
    ),
    (
        Trace("documented-traceloop", "@traceloop/instrumentation-langchain")
        .span("agent", 0, 9, {TRACELOOP_KIND: "workflow", GIVEN: state(("user", "Q")), RETURNED: state(("ai", "A"))})
        .span("stock.task", 1, 2, {TRACELOOP_KIND: "task", "traceloop.entity.name": "stock", GIVEN: {}, RETURNED: "3"}),
        [("stock", {}, "3", False)],
    ),
    (
        Trace("documented-agent-attributes").agent(
            attributes={"gen_ai.agent.human_input": "Q", "gen_ai.agent.actual_output": "A"}
        ),
        [],
    ),
]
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
    (
        Trace("request-and-lost-spans")
        .agent("Stock?")
        .chat("ask", 1, 2, "Stock?", parts("assistant", CALL))
        .span("query", 3, 4, parent="lost tool"),
        {"response": None, "answered": None},
        ["response_missing", "parent_spans_missing"],
    ),
    (
        Trace("only-a-dump-of-the-output").agent("Q", "<workflows.Handler object at 0x7f00>"),
        {"response": None, "answered": None},
        ["response_missing"],
    ),
    (
        Trace("crew-with-only-its-client").chat("chat", 1, 2, CREW_PROMPT, "A", parent=None),
        {"user_prompt": "Where is it?"},
        [],
    ),
    (
        Trace("prompt-that-names-a-task").chat("chat", 1, 2, "Current Task: mine", "A", parent=None),
        {"user_prompt": "Current Task: mine"},
        [],
    ),
    (
        Trace("task-by-name", SMOLAGENTS).span("agent", 0, 9, chain({"task": "Q"}, "A") | {KIND: "AGENT"}),
        {"user_prompt": "Q", "response": "A"},
        [],
    ),
    (
        Trace("crew-alone", CREWAI).span("agent", 0, 9, chain({"question": "Q"}, {"raw": "A"}) | {KIND: "AGENT"}),
        {"user_prompt": "Q", "response": "A"},
        [],
    ),
    (
        Trace("code-action", SMOLAGENTS).span("model", 1, 2, chain("Q", CODE_ACTION) | {KIND: "LLM"}, parent="lost"),
        {"user_prompt": "Q", "response": None, "answered": None},
        ["last_spans_lost", "tokens_missing"],
    ),
    (
        Trace("route-for-output", LANGCHAIN)
        .span("agent", 0, 9, chain(state(("user", "Q")), {"output": "__end__"}))
        .chat("chat", 1, 2, "Q", "A"),
        {"response": "A"},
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
        Trace("parallel-requests").agent("Q", "A").chat("one", 1, 4, said="One.").chat("two", 2, 3),
        {"model_call_count": 2, "input_tokens": 200},
        [],
    ),
    (
        Trace("wrapper-around-retries")
        .agent("Q", "A")
        .chat("wrapper", 1, 6, tokens=(200, 20))
        .chat("first", 2, 3, said="One.", parent="wrapper")
        .chat("second", 4, 5, parent="wrapper"),
        {"model_call_count": 2, "input_tokens": 200},
        [],
    ),
    (
        Trace("some-tokens-unknown")
        .agent("Q", "A")
        .chat("one", 1, 2, said="One.")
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
    (
        long_history("long-history-unified", is_split=False),
        {"user_prompt": "Text 41", "response": "A"},
        ["tokens_missing"],
    ),
    (
        long_history("long-history-split", is_split=True),
        {"user_prompt": "Text 41", "response": "A"},
        ["tokens_missing"],
    ),
    (
        Trace("picture-without-words").agent(None, "A cat.").chat("chat", 1, 2, PICTURE, "A cat."),
        {"user_prompt": None, "response": "A cat."},
        [],
    ),
    (
        Trace("words-and-then-a-picture").chat("chat", 1, 2, parts("user", "Q") + PICTURE[2:], "A", parent=None),
        {"user_prompt": "Q"},
        [],
    ),
    (
        Trace("blocks-in-an-indexed-string").span(
            "chat",
            0,
            1,
            {"llm.request.type": "chat", "gen_ai.prompt.0.role": "user", "gen_ai.completion.0.content": "A"}
            | {"gen_ai.prompt.0.content": [{"type": "text", "text": "Q"}, {"type": "image_url", "image_url": {}}]},
        ),
        {"user_prompt": "Q", "response": "A"},
        ["tokens_missing"],
    ),
    (graph_ending("graph-awaits-approval", ASKING), {"response": None, "answered": None}, ["response_missing"]),
    (graph_ending("graph-returns-a-result", ASKING, RESULT), {"response": "3 left", "response_source": "tool"}, []),
    (
        graph_ending("graph-structured-response", ASKING, RESULT, structured_response={"left": 3}),
        {"response": '{"left":3}', "answered": True},
        [],
    ),
    (
        Trace("strands-awaits-approval", STRANDS).agent("Q", "[{'id': 'v1:tool_call:t1:9', 'name': 'ok'}]"),
        {"response": None, "answered": None},
        ["response_missing"],
    ),
    (
        Trace("adk-awaits-approval", "gcp.vertex.agent")
        .agent("Q")
        .chat("ask", 1, 2, "Q", parts("assistant", CALL))
        .tool("stock", 3, 4, result='{"error": "This tool call requires confirmation."}'),
        {"answered": None}
        | {"calls": [("stock", {"sku": "A"}, '{"error": "This tool call requires confirmation."}', False)]},
        ["response_missing"],
    ),
    (
        Trace("strands-structured-output", STRANDS)
        .agent("Q")
        .tool("Lookup", 1, 2, {}, "found")
        .tool("Reply", 3, 4, {"answer": "Yes", "sure": True}, "Successfully validated Reply structured output"),
        {"response": '{"answer": "Yes", "sure": true}', "calls": [("Lookup", {}, "found", False)]},
        [],
    ),
    (
        Trace("requests-beside-the-agent")
        .chat("screen", 0, 1, "Is this safe?", "Yes", parent=None)
        .agent(start=2, end=5)
        .chat("chat", 3, 4, "Q", "A")
        .chat("title", 6, 7, "Give a title", "Stock", parent=None),
        {"user_prompt": "Q", "response": "A", "model_call_count": 3},
        [],
    ),
    (
        Trace("guardrail", OPENAI_AGENTS)
        .agent()
        .chat("chat", 1, 2, "Q", "A")
        .span("guardrail", 3, 8, {KIND: "GUARDRAIL"}, parent="agent")
        .agent(name="checker", start=4, end=7, parent="guardrail")
        .chat("check", 5, 6, "A", "Safe", parent="checker"),
        {"user_prompt": "Q", "response": "A", "model_call_count": 2},
        [],
    ),
    (
        Trace("guardrail-filed-beside", "opentelemetry.instrumentation.openai_agents")
        .span("run", 0, 11, {TRACELOOP_KIND: "workflow"})
        .agent(start=0.5, parent="run")
        .chat("chat", 1, 2, "Q", "A")
        .agent(name="checker", start=4, end=7, parent="run")
        .chat("check", 5, 6, "A", "Safe", parent="checker"),
        {"user_prompt": "Q", "response": "A"},
        [],
    ),
    (
        Trace("only-the-sub-agent-is-left", STRANDS)
        .chat("ask", 1, 2, "Q", parts("assistant", CALL))
        .agent("Check A", "3 left", name="helper", start=3, end=6, parent="lost tool")
        .chat("help", 4, 5, "Check A", "3 left", parent="helper"),
        {"user_prompt": "Q", "response": None, "answered": None},
        ["last_spans_lost"],
    ),
    (
        Trace("only-the-sub-agents-request-is-left")
        .chat("ask", 1, 2, "Q", parts("assistant", CALL | {"arguments": {"task": "Check 빨강"}}))
        .chat("help", 4, 5, "Check 빨강", "3 left"),
        {"user_prompt": "Q", "response": None, "answered": None},
        ["last_spans_lost"],
    ),
    (
        Trace("a-loop-that-adds-a-prompt")
        .chat("ask", 1, 2, "Stock?", parts("assistant", CALL))
        .chat("answer", 4, 5, REPLAY + parts("user", "Now answer."), "Three."),
        {"user_prompt": "Stock?", "response": "Three."},
        [],
    ),
    (
        Trace("a-router-under-a-remote-parent")
        .chat("route", 0, 1, "Route this: Q", parts("assistant", CALL | {"arguments": {"query": "Q"}}), parent="remote")
        .agent("Q", "A", start=2, parent="remote")
        .chat("chat", 3, 4, "Q", "A"),
        {"user_prompt": "Q", "response": "A"},
        [],
    ),
    (
        Trace("a-flat-chain-that-says-nothing", "@traceloop/instrumentation-langchain")
        .span("handler", 0, 9)
        .span(
            "workflow RunnableSequence",
            1,
            8,
            {"gen_ai.operation.name": "workflow", GIVEN: state(("user", "Q")), RETURNED: state(("ai", ""))},
            parent="handler",
        ),
        {"user_prompt": "Q", "answered": False},
        [],
    ),
    (
        Trace("a-pipeline-of-requests")
        .chat("classify", 1, 2, "Q", "billing")
        .chat("answer", 4, 5, "Answer this on billing: Q", "A"),
        {"user_prompt": "Q", "response": "A"},
        [],
    ),
    (
        Trace("a-span-in-between-lost").agent("Q", "A").chat("chat", 1, 2, parent="lost step"),
        {"response": "A", "model_call_count": 1},
        ["parent_spans_missing"],
    ),
    (
        Trace("content-in-the-first-conventions-events").chat(
            "chat",
            0,
            1,
            parent=None,
            events=[
                {"name": f"gen_ai.content.{side}", "attributes": {f"gen_ai.{side}": json.dumps([message])}}
                for side, message in (
                    ("prompt", {"role": "user", "content": "Q"}),
                    ("completion", {"role": "assistant", "content": "A"}),
                )
            ],
        ),
        {"user_prompt": "Q", "response": "A"},
        [],
    ),
    (
        Trace("only-the-steps-are-left", "openinference.instrumentation.llama_index")
        .span("AgentWorkflow.run_agent_step", 0, 3, {KIND: "CHAIN"}, parent="lost run")
        .chat("ask", 1, 2, "Q", parts("assistant", CALL), parent="AgentWorkflow.run_agent_step"),
        {"user_prompt": "Q", "answered": None},
        ["last_spans_lost"],
    ),
    (
        Trace("record-of-the-agent-like-its-models", STRANDS)
        .event_record("chat", 1, [("user", json.dumps(parts("user", "Q")))], [finished("A")])
        .event_record("agent", 2, [("user", json.dumps(parts("user", "Q")))], [finished("A\n")]),
        {"user_prompt": "Q", "model_call_count": 1},
        ["spans_missing"],
    ),
    (
        Trace("no-such-tool")
        .agent("Stock?", "Sorry.")
        .chat("ask", 1, 2, "Stock?", parts("assistant", CALL), attributes=offering("search"))
        .chat("answer", 3, 4, REPLAY, "Sorry."),
        {"calls": [("stock", {"sku": "A"}, "3 left", True)]},
        [],
    ),
    (
        Trace("tool-list-cut")
        .agent("Stock?", "Three.")
        .chat("ask", 1, 2, "Stock?", parts("assistant", CALL), attributes={"gen_ai.tool.definitions": '[{"name": "st'})
        .chat("answer", 3, 4, REPLAY, "Three."),
        {"calls": [("stock", {"sku": "A"}, "3 left", False)]},
        [],
    ),
    (
        Trace("arguments-left-out-or-wrapped")
        .agent("Q", "A")
        .chat(
            "ask",
            1,
            2,
            "Q",
            parts("assistant", {"type": "tool_call", "name": "now"}, CALL | {"arguments": {"_raw": '{"sku'}}),
        )
        .tool("now", 3, 4, result="noon")
        .tool("stock", 4, 5, error="bad JSON"),
        {"calls": [("now", {}, "noon", False), ("stock", '{"sku', "bad JSON", True)]},
        [],
    ),
    (
        Trace("calls-in-other-spellings")
        .chat("one", 0, 1, "Q", parts("assistant", {"functionCall": {"name": "a", "args": {"n": 1}}}), parent=None)
        .chat("two", 2, 3, "Q", parts("assistant", {"type": "toolUse", "name": "b", "input": {"n": 2}}), parent=None)
        .chat("three", 4, 5, "Q", "A", parent=None),
        {"calls": [("a", {"n": 1}, None, None), ("b", {"n": 2}, None, None)]},
        [],
    ),
    (
        with_tool(
            "printed-tool-message", {}, f"content={SPOKEN!r} name='stock' tool_call_id='c' status='error'", LANGCHAIN
        ),
        {"calls": [("stock", {}, SPOKEN, True)]},
        [],
    ),
    (
        with_tool("own-list-stays-whole", {}, [{"type": "memo", "text": "Call back"}]),
        {"calls": [("stock", {}, '[{"type": "memo", "text": "Call back"}]', False)]},
        [],
    ),
    (
        Trace("mcp-attributes-on-the-tool-span")
        .agent("Q", "A")
        .tool("execute_tool stock", 1, 2, attributes={"mcp.method.name": "tools/call"})
        .tool("tools/call stock", 3, 4, attributes={"mcp.method.name": "tools/call"}),
        {"tool_call_count": 1},
        [],
    ),
    (
        Trace("decorated-function").span(
            "agent",
            0,
            9,
            {TRACELOOP_KIND: "agent", GIVEN: {"args": ["Q"], "kwargs": {}}, RETURNED: json.dumps("A\n네")},
        ),
        {"user_prompt": "Q", "response": "A\n네"},
        [],
    ),
    (
        Trace("vercel-cache-write", "ai")
        .agent("Q", "A")
        .chat("chat", 1, 2, attributes={"ai.usage.inputTokenDetails.cacheWriteTokens": 60}),
        {"cache_write_tokens": 60},
        [],
    ),
    *((trace, {"user_prompt": "Q", "response": "A", "calls": calls}, []) for trace, calls in DOCUMENTED),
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


def test_texts_that_lost_their_indexes_do_not_shift_onto_a_message_without_text(load_run, tmp_path):
    roles = {f"llm.input_messages.{i}.message.role": role for i, role in enumerate(["user", "assistant", "user"])}
    trace = Trace("lone-picture", "openinference.instrumentation.langchain")
    trace.span(
        "chat", 0, 1, {"openinference.span.kind": "LLM", "llm.output_messages.0.message.role": "assistant"} | roles
    )
    trace.event_record("chat", 1, [("user", "Old?"), ("user", "Old.")], [("assistant", "A cat.")])
    db = load_run(write_records(tmp_path / "spans.jsonl", trace.records)).connect()
    assert db.rows("select user_prompt, response from turns") == [{"user_prompt": None, "response": "A cat."}]


def test_a_call_without_an_id_does_not_take_another_agents_result(load_run, tmp_path):
    def request(name, start, heard, said, tool):
        trace.chat(name, start, start + 1, heard, said, attributes={"gen_ai.tool.definitions": [{"name": tool}]})

    ask, refund = (parts("assistant", {"type": "tool_call", "name": name}) for name in ("ask_billing", "refund"))
    shared = parts("user", "Q") + refund + parts("tool", {"type": "tool_call_response", "response": "denied"})
    trace = Trace("shared-history").agent("Q", "A")
    request("asks", 1, "Q", ask, "ask_billing")
    request("refunds", 3, "Q", refund, "refund")
    request("reports", 5, shared, "No.", "refund")
    request("answers", 7, shared + parts("assistant", "No."), "A", "ask_billing")
    db = load_run(write_records(tmp_path / "spans.jsonl", trace.records)).connect()
    assert dict(db.execute("select name, result from tool_calls").fetchall()) == {
        "ask_billing": None,
        "refund": "denied",
    }


def test_traces_without_agent_activity_are_not_turns(turns, db):
    assert turns.keys() == {trace.id for trace, *_ in CASES}
    assert {trace.id for trace in NOT_TURNS} <= set(db.value("select list(trace_id) from spans"))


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
