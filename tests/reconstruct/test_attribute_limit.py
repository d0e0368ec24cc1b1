"""Model spans that ran into the limit of 128 attributes, where the SDK keeps the oldest and drops the rest."""

import json

import pytest

import tracegrade
from support.spans import Trace
from support.telemetry import write_records

SCOPE = "openinference.instrumentation.anthropic"
HISTORY = [{"role": "user", "content": "Old?"}, {"role": "assistant", "content": "Old."}]
REQUEST = {"messages": [*HISTORY, {"role": "user", "content": "New?"}]}
FIRST = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "Q"}
PREAMBLE = {"openinference.span.kind": "LLM", "llm.output_messages.0.message.content": "Let me look."}


def cut_request(name, *, whole_request, is_split):
    """Of the indexed messages, only the history is left."""
    attributes = {"openinference.span.kind": "LLM"}
    moved = [(message["role"], message["content"]) for message in HISTORY]
    for index, message in enumerate(HISTORY):
        attributes[f"llm.input_messages.{index}.message.role"] = message["role"]
        if not is_split:
            attributes[f"llm.input_messages.{index}.message.content"] = message["content"]
    if whole_request:
        attributes |= {"input.mime_type": "application/json"} | ({} if is_split else {"input.value": REQUEST})
        moved.insert(0, ("user", json.dumps(REQUEST)))
    trace = Trace(name, SCOPE).span("chat", 0, 1, attributes, droppedAttributesCount=9)
    return trace.event_record("chat", 1, moved, []) if is_split else trace


def test_an_old_message_is_never_taken_for_the_prompt(load_run, tmp_path):
    prompts = {
        cut_request(f"{whole_request}-{is_split}", whole_request=whole_request, is_split=is_split): prompt
        for whole_request, prompt in ((True, "New?"), (False, None))
        for is_split in (False, True)
    }
    archive = write_records(tmp_path / "spans.jsonl", [record for trace in prompts for record in trace.records])
    stored = load_run(archive).connect().execute("select session_id, user_prompt from turns").fetchall()
    assert dict(stored) == {trace.name: prompt for trace, prompt in prompts.items()}


@pytest.mark.parametrize(
    ("scope", "first_request", "score"),
    [
        pytest.param(SCOPE, {}, None, id="no-content"),
        pytest.param(SCOPE, {"attributes": FIRST | PREAMBLE, "droppedAttributesCount": 3}, None, id="newest-dropped"),
        pytest.param(SCOPE, {"attributes": PREAMBLE, "droppedAttributesCount": 3}, 0, id="oldest-dropped"),
        pytest.param(SCOPE, {"attributes": {"output.value": "__REDACTED__"}}, None, id="hidden-output"),
        pytest.param(SCOPE, {"said": "No tool is needed."}, 0, id="whole-output"),
        pytest.param(SCOPE, {"error": "overloaded"}, 0, id="retry"),
        pytest.param("strands.telemetry.tracer", {}, 0, id="tools-would-have-spans"),
    ],
)
@pytest.mark.slow
def test_a_trajectory_fails_only_if_no_call_can_be_missing(scope, first_request, score, tmp_path):
    trace = Trace("loop", scope).agent("Q", "A").chat("one", 1, 2, **first_request).chat("two", 3, 4, said="A")
    references = tmp_path / "references.json"
    references.write_text(json.dumps({"scenarios": [{"session_id": "loop", "expected_trajectory": ["stock"]}]}))
    archive = write_records(tmp_path / "spans.jsonl", trace.records)
    result = tracegrade.run(archive, references=references, store=tmp_path / "store", report=False)
    assert result.scores.filter(evaluator="Builtin.TrajectoryAnyOrderMatch")["value"].to_list() == [score]
    assert ("tool_calls_unknown" in result.findings["kind"]) == (score is None)


def test_a_lone_request_without_its_output_may_have_asked_for_tools(load_run, tmp_path):
    trace = Trace("lone", SCOPE).chat("chat", 0, 1, "Q", parent=None)
    db = load_run(write_records(tmp_path / "spans.jsonl", trace.records)).connect()
    assert "tool_calls_unknown" in db.value("select list(kind) from findings")
