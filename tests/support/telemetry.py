"""Write trace archives for tests: OpenInference spans in CloudWatch's record form.

    lookup = Tool("get_order", {"order_id": "A-1"}, "shipped")
    write_archive(tmp_path / "export", [
        Session([Turn("Where is A-1?", "It has shipped.", [lookup]), Turn("Thanks")], id="s-1"),
        Session([Turn(crashed=True)], scenario="refund", evaluations=[Evaluation("success", 0)]),
    ])

A turn is one trace: an agent span over one model span for each step in `Turn.tools`, that step's tool spans, and a last
model span that answers. So a turn of n steps makes n + 1 model calls, plus those of its sub-agents.
Ids depend only on `seed` and the session's position.
"""

import gzip
import random
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import orjson

Record = dict[str, Any]
SCOPE = "openinference.instrumentation.example"
START = datetime(2026, 9, 21, 12, tzinfo=UTC)
SESSION_SPACING = timedelta(seconds=10)
MODEL_ERROR = "The model is overloaded"
CONTENT_KEYS = ("input.value", "output.value", "llm.input_messages.", "llm.output_messages.")


@dataclass
class Tool:
    name: str
    arguments: Any = field(default_factory=dict)  # Text is written as it is, so it can be broken JSON.
    result: Any = "ok"  # The error's message when `failed`.
    failed: bool = False
    seconds: float = 0.25
    sub_agent: Turn | None = None  # Runs inside this call, as an agent named after the tool.
    attributes: Record = field(default_factory=dict)


@dataclass
class Turn:
    prompt: str | None = "Hello"
    response: str | None = "Hello! How can I help?"
    tools: Sequence[Tool | Sequence[Tool]] = ()  # The steps in order; an inner list runs in parallel.
    crashed: bool = False  # The last model call and the agent fail: no response, and no tokens for that call.
    content_recorded: bool = True  # False leaves out messages, arguments and results.
    input_tokens: int | None = 100  # Of each model call, like the next three.
    output_tokens: int | None = 20
    cached_tokens: int | None = None
    model_seconds: float = 1.0
    evaluations: Sequence[Evaluation] = ()  # At trace level.
    attributes: Record = field(default_factory=dict)  # On the agent span.


@dataclass
class Evaluation:
    """A `gen_ai.evaluation.result` record."""

    name: str
    value: float | None = None
    label: str | None = None
    explanation: str | None = None
    error: str | None = None
    attributes: Record = field(default_factory=dict)


@dataclass
class Session:
    turns: Sequence[Turn] = field(default_factory=lambda: [Turn()])
    id: str | None = None  # By default a UUID, after `<scenario>-` if there is a scenario.
    scenario: str | None = None
    service: str = "shop.DEFAULT"
    start: datetime | None = None  # UTC if naive. By default START, plus SESSION_SPACING for each earlier session.
    pause_seconds: float = 2.0  # Between turns.
    agent: str = "assistant"
    model: str | None = "gpt-4o-mini"
    system_prompt: str | None = None
    declared_tools: dict[str, Record] = field(default_factory=dict)  # Name to the JSON Schema of its arguments.
    evaluations: Sequence[Evaluation] = ()  # At session level.
    attributes: Record = field(default_factory=dict)  # On every span. None removes one: {"session.id": None}.
    scope: str = SCOPE


def write_archive(folder: Path, sessions: Iterable[Session], *, name: str = "spans.jsonl", seed: str = "") -> Path:
    """Write the sessions to one file in `folder`, and return the folder.

    Give each further file of a folder its own `name`: it is part of the seed, so their ids differ.
    """
    write_records(folder / name, records(sessions, seed=name + seed))
    return folder


def write_records(path: Path, rows: Iterable[Record]) -> Path:
    """Write JSON lines, gzipped if the name ends in `.gz`, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) if path.suffix == ".gz" else path.open("wb") as out:
        out.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
    return path


def records(sessions: Iterable[Session], *, seed: str = "") -> Iterator[Record]:
    """The sessions' records, children before their parents, for tests that alter them before `write_records`."""
    for position, session in enumerate(sessions):
        start = session.start or START + position * SESSION_SPACING
        yield from _Recording(
            session, start, random.Random(f"{seed}/{position}/{session.id or session.scenario}")
        ).run()


def object_schema(**types: str) -> Record:
    """The schema of a tool whose arguments are all required: `object_schema(order_id="string")`."""
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000


def _known(attributes: Record) -> Record:
    return {key: value for key, value in attributes.items() if value is not None}


def _indexed(side: str, messages: list[Record]) -> Record:
    return {f"llm.{side}_messages.{i}.message.{key}": v for i, each in enumerate(messages) for key, v in each.items()}


class _Recording:
    """Plays one session against a clock, collecting its records."""

    def __init__(self, session: Session, start: datetime, rng: random.Random):
        self.session, self.rng = session, rng
        unique = uuid.UUID(int=rng.getrandbits(128), version=4)
        self.session_id = session.id or (f"{session.scenario}-{unique}" if session.scenario else str(unique))
        self.clock = _nanoseconds(start.replace(tzinfo=start.tzinfo or UTC).timestamp())
        self.trace_id = ""
        self.content_recorded = True
        self.records: list[Record] = []
        self.declarations = {
            f"llm.tools.{i}.tool.json_schema": _text({"type": "function", "function": {"name": n, "parameters": s}})
            for i, (n, s) in enumerate(session.declared_tools.items())
        }

    def run(self) -> list[Record]:
        session = self.session
        history = [{"role": "system", "content": session.system_prompt}] if session.system_prompt else []
        for turn in session.turns:
            self.trace_id, self.content_recorded = self.new_id(16), turn.content_recorded
            self.run_agent(session.agent, turn, history, parent=None)
            self.add_evaluations(turn.evaluations, "Trace")
            self.clock += _nanoseconds(session.pause_seconds)
        self.add_evaluations(session.evaluations, "Session")
        return self.records

    def run_agent(self, name: str, turn: Turn, history: list[Record], parent: str | None) -> None:
        span_id, start = self.new_id(8), self.clock
        history.append({"role": "user", "content": turn.prompt})
        for step in turn.tools:
            self.run_step([step] if isinstance(step, Tool) else step, turn, history, span_id)
        response, error = (None, MODEL_ERROR) if turn.crashed else (turn.response, None)
        self.call_model(turn, history, {"content": response}, span_id, error)
        content = {"agent.name": name, "input.value": turn.prompt, "output.value": response}
        self.add_span("AGENT", name, span_id, parent, start, content | turn.attributes, error)

    def run_step(self, tools: Sequence[Tool], turn: Turn, history: list[Record], parent: str) -> None:
        calls = {f"call_{self.new_id(6)}": tool for tool in tools}
        request = {}
        for i, (call_id, tool) in enumerate(calls.items()):
            fields = {"id": call_id, "function.name": tool.name, "function.arguments": _text(tool.arguments)}
            request |= {f"tool_calls.{i}.tool_call.{key}": value for key, value in fields.items()}
        self.call_model(turn, history, request, parent)
        start = end = self.clock
        for i, (call_id, tool) in enumerate(calls.items()):
            self.clock = start + i * 1000  # Parallel calls overlap, but start in the order given.
            self.run_tool(tool, call_id, parent)
            history.append({"role": "tool", "tool_call_id": call_id, "content": _text(tool.result)})
            end = max(end, self.clock)
        self.clock = end

    def run_tool(self, tool: Tool, call_id: str, parent: str) -> None:
        span_id, start, result = self.new_id(8), self.clock, _text(tool.result)
        self.clock += _nanoseconds(tool.seconds)
        if tool.sub_agent:
            self.run_agent(tool.name, tool.sub_agent, [], span_id)
        attributes = {
            "tool.name": tool.name,
            "tool.id": call_id,
            "input.value": _text(tool.arguments),
            "output.value": None if tool.failed else result,
        }
        error = (result or "") if tool.failed else None
        self.add_span("TOOL", tool.name, span_id, parent, start, attributes | tool.attributes, error)

    def call_model(self, turn: Turn, history: list[Record], reply: Record, parent: str, error: str | None = None):
        start = self.clock
        self.clock += _nanoseconds(turn.model_seconds)
        attributes = {"llm.model_name": self.session.model, **self.declarations, **_indexed("input", history)}
        if error is None:
            history.append({"role": "assistant", **reply})
            attributes |= _indexed("output", history[-1:]) | {
                "llm.token_count.prompt": turn.input_tokens,
                "llm.token_count.completion": turn.output_tokens,
                "llm.token_count.prompt_details.cache_read": turn.cached_tokens,
            }
        self.add_span("LLM", "chat", self.new_id(8), parent, start, attributes, error)

    def add_span(self, kind, name, span_id, parent, start, attributes, error) -> None:
        if not self.content_recorded:
            attributes = {key: value for key, value in attributes.items() if not key.startswith(CONTENT_KEYS)}
        shared = {"openinference.span.kind": kind, "session.id": self.session_id, **self.session.attributes}
        span = {
            "resource": {"attributes": {"service.name": self.session.service}},
            "scope": {"name": self.session.scope},
            "traceId": self.trace_id,
            "spanId": span_id,
            "parentSpanId": parent,
            "name": name,
            "kind": "INTERNAL",
            "startTimeUnixNano": start,
            "endTimeUnixNano": self.clock,
            "durationNano": self.clock - start,
            "attributes": _known(shared | attributes),
            "status": {"code": "OK"} if error is None else {"code": "ERROR", "message": error},
        }
        self.records.append(_known(span))

    def add_evaluations(self, evaluations: Sequence[Evaluation], level: str) -> None:
        for evaluation in evaluations:
            attributes = {
                "session.id": self.session_id,
                "aws.bedrock_agentcore.evaluation_level": level,
                "gen_ai.response.id": self.trace_id if level == "Trace" else None,
                "gen_ai.evaluation.name": evaluation.name,
                "gen_ai.evaluation.score.value": evaluation.value,
                "gen_ai.evaluation.score.label": evaluation.label,
                "gen_ai.evaluation.explanation": evaluation.explanation,
                "error.type": evaluation.error and "EvaluationError",
                "error.message": evaluation.error,
            }
            self.records.append(
                {
                    "name": "gen_ai.evaluation.result",
                    "traceId": self.trace_id,
                    "timeUnixNano": self.clock,
                    "service.name": self.session.service,
                    "attributes": _known(attributes | evaluation.attributes),
                }
            )

    def new_id(self, size: int) -> str:
        return self.rng.randbytes(size).hex()
