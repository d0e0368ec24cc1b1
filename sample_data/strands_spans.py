"""Plays a scripted session as Strands would trace it, on spans copied from a recorded run."""

import copy
import gzip
import json
import random
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from scenarios import Call, Turn

Record = dict[str, Any]
Event = tuple[str, Record]
RECORDED = Path(__file__).resolve().parents[1] / "tests/fixtures/recorded/strands__default"
SECOND = 10**9
AGENT, CYCLE, SERVER = "invoke_agent order_support", "execute_event_loop_cycle", "POST /invocations"
DECLARATION_TOKENS = 430  # What the tools' declarations add to each request.
TOOL_SECONDS = {"get_order": 0.12, "check_stock": 0.09, "add_note": 0.18, "track_shipment": 0.7}
TIMEOUT_SECONDS = 5


def read_recorded(name: str) -> list[Record]:
    with gzip.open(RECORDED / name, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


# The first recorded span of each name is from the first turn, or the first call, that went well.
TEMPLATES = {span["name"]: span for span in reversed(read_recorded("unified.jsonl.gz"))}
SYSTEM_MESSAGE: Event = ("gen_ai.system.message", TEMPLATES[AGENT]["events"][0]["attributes"])


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def message(role: str, blocks: list[Record]) -> Event:
    return f"gen_ai.{role}.message", {"content": as_json(blocks)}


def usage(input_tokens: int, output_tokens: int) -> Record:
    counts = {"prompt": input_tokens, "input": input_tokens, "completion": output_tokens, "output": output_tokens}
    return {f"gen_ai.usage.{k}_tokens": n for k, n in (counts | {"total": input_tokens + output_tokens}).items()}


class Conversation:
    """One session. `play` adds a turn's spans to `spans`, in the unified form."""

    def __init__(self, session_id: str, start: int, version: str, rng: random.Random):
        self.session_id, self.clock, self.version, self.rng = session_id, start, version, rng
        self.spans: list[Record] = []
        self.history: list[Event] = []
        self.trace_id = ""
        self.input_tokens = self.output_tokens = 0

    def play(self, turn: Turn) -> None:
        self.trace_id = f"{self.clock // SECOND:08x}{self.new_id(12)}"
        server_id, agent_id, start = self.new_id(8), self.new_id(8), self.clock
        self.wait(0.002)
        agent_start, prompt = self.clock, message("user", [{"text": turn.prompt}])
        self.history.append(prompt)
        cycle_id = None
        for calls in [*turn.steps, []]:
            cycle_id = self.run_cycle(calls, turn.answer, agent_id, cycle_id)
        answer = ("gen_ai.choice", {"message": turn.answer + "\n", "finish_reason": "end_turn"})
        totals = usage(self.input_tokens, self.output_tokens)  # Strands sums these over the session.
        self.add_span(AGENT, agent_id, server_id, agent_start, totals, [SYSTEM_MESSAGE, prompt, answer])
        self.wait(0.001)
        self.add_span(SERVER, server_id, self.new_id(8), start, {}, [])
        self.wait(6)

    def run_cycle(self, calls: list[Call], answer: str, parent: str, previous_cycle: str | None) -> str:
        span_id, start, events = self.new_id(8), self.clock, list(self.history)
        by_id = {f"call_{self.new_id(10)}": call for call in calls}
        requests = [{"toolUse": {"toolUseId": i, "name": c.name, "input": c.arguments}} for i, c in by_id.items()]
        self.call_model(requests or [{"text": answer}], "tool_use" if calls else "end_turn", span_id)
        if calls:
            results, tools_start, ends = [], self.clock, []
            for call_id, call in by_id.items():
                self.clock = tools_start
                results.append(self.run_tool(call, call_id, span_id))
                ends.append(self.clock)
            self.clock = max(ends)
            self.history.append(message("tool", results))
            events.append(("gen_ai.choice", {"message": as_json(requests), "tool.result": as_json(results)}))
        cycle_id = str(uuid.UUID(int=self.rng.getrandbits(128), version=4))
        ids = {"event_loop.cycle_id": cycle_id} | (
            {"event_loop.parent_cycle_id": previous_cycle} if previous_cycle else {}
        )
        self.add_span(CYCLE, span_id, parent, start, ids, events)
        return cycle_id

    def call_model(self, reply: list[Record], finish_reason: str, parent: str) -> None:
        sent = [SYSTEM_MESSAGE, *self.history]
        input_tokens = DECLARATION_TOKENS + sum(len(fields["content"].encode()) for _, fields in sent) // 4
        output_tokens = len(as_json(reply).encode()) // 4
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        self.wait(0.001)
        start = self.clock
        self.wait(0.5)
        attributes = usage(input_tokens, output_tokens) | {
            "gen_ai.response.finish_reasons": [finish_reason],
            "gen_ai.server.time_to_first_token": (self.clock - start) // 10**6,
        }
        self.wait(output_tokens / 70)
        choice = ("gen_ai.choice", {"finish_reason": finish_reason, "message": as_json(reply)})
        self.add_span("chat", self.new_id(8), parent, start, attributes, [*sent, choice])
        self.history.append(message("assistant", reply))

    def run_tool(self, call: Call, call_id: str, parent: str) -> Record:
        self.wait(0.001)
        start = self.clock
        self.wait(TOOL_SECONDS[call.name])
        text = call.result if isinstance(call.result, str) else as_json(call.result)
        content = [{"text": f"Error: RuntimeError - {text}" if call.failed else text}]
        status = "error" if call.failed else "success"
        attributes = {"gen_ai.tool.call.id": call_id, "gen_ai.tool.status": status}
        events = [
            ("gen_ai.tool.message", {"role": "tool", "content": as_json(call.arguments), "id": call_id}),
            ("gen_ai.choice", {"message": as_json(content), "id": call_id}),
        ]
        if call.failed:
            self.clock += TIMEOUT_SECONDS * SECOND
            attributes["error.type"] = "RuntimeError"
            events.append(("exception", {"exception.type": "RuntimeError", "exception.message": text}))
        span = self.add_span(f"execute_tool {call.name}", self.new_id(8), parent, start, attributes, events)
        if call.failed:
            span["status"] = {"message": text, "code": "ERROR"}
        return {"toolResult": {"toolUseId": call_id, "status": status, "content": content}}

    def add_span(
        self, name: str, span_id: str, parent: str, start: int, attributes: Record, events: list[Event]
    ) -> Record:
        span = copy.deepcopy(TEMPLATES[name])
        span |= {"traceId": self.trace_id, "spanId": span_id, "parentSpanId": parent}
        span |= {"startTimeUnixNano": start, "endTimeUnixNano": self.clock, "durationNano": self.clock - start}
        span["resource"]["attributes"]["service.version"] = self.version
        span["attributes"] |= {"session.id": self.session_id, **attributes}
        if events:
            for key, time in {"gen_ai.event.start_time": start, "gen_ai.event.end_time": self.clock}.items():
                span["attributes"][key] = datetime.fromtimestamp(time / SECOND, UTC).isoformat()
            span["events"] = [
                {"timeUnixNano": start if kind.endswith(".message") else self.clock, "name": kind, "attributes": fields}
                for kind, fields in events
            ]
        self.spans.append(span)
        return span

    def wait(self, median_seconds: float) -> None:
        self.clock += round(median_seconds * self.rng.lognormvariate(0, 0.35) * 10**6) * 1000

    def new_id(self, size: int) -> str:
        return self.rng.randbytes(size).hex()


def split_content(span: Record) -> tuple[Record, Record | None]:
    """The span without its messages, and their event record, as ADOT parts them: only the last of each name stays."""
    events = span.get("events", [])
    moved = {event["name"]: event["attributes"] for event in events if event["name"].startswith("gen_ai.")}
    if not moved:
        return span, None
    body: Record = {}
    for name, content in moved.items():
        role = "assistant" if name == "gen_ai.choice" else name.split(".")[1]
        side = body.setdefault("output" if role == "assistant" else "input", {"messages": []})["messages"]
        side.append({"role": role, "content": content})
        if "tool.result" in content:
            side.append({"role": role, "content": content["tool.result"]})
    kept = [event for event in events if event["name"] not in moved]
    bare = {key: value for key, value in span.items() if key != "events"} | ({"events": kept} if kept else {})
    return bare, {
        "resource": span["resource"],
        "scope": {"name": span["scope"]["name"]},
        "timeUnixNano": span["endTimeUnixNano"],
        "observedTimeUnixNano": span["endTimeUnixNano"] + SECOND,
        "severityNumber": 9,
        "severityText": "",
        "body": body,
        "attributes": {"event.name": span["scope"]["name"], "session.id": span["attributes"]["session.id"]},
        "flags": 1,
        "traceId": span["traceId"],
        "spanId": span["spanId"],
    }
