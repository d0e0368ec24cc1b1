"""A judge on loopback: OpenAI's chat completions, Bedrock's Converse, AgentCore's Evaluate and Lambda's Invoke.

    with JudgeServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        server.answer = lambda request: "No" if "refund" in request.text else None

`answer` returns a label, None for the last label on offer, or a `Fault`. AWS requests and replies are checked against
botocore's service models, and the test fails at the end of the `with` block if one did not fit.
"""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

INPUT_TOKENS, OUTPUT_TOKENS = 300, 40


@dataclass
class Fault:
    status: int = 200
    code: str = ""
    message: str = "It went wrong"
    text: str | None = None  # The model's words, in place of a verdict.
    stop: str | None = None
    refusal: str | None = None
    hang_seconds: float = 0
    cut: bool = False  # The connection closes halfway through the body.
    headers: dict[str, str] = field(default_factory=dict)


THROTTLED = Fault(429, "ThrottlingException", "Too many requests")


@dataclass
class Request:
    api: str
    model: str
    body: dict[str, Any]

    @property
    def text(self):
        parts = [message["content"] for message in self.body.get("messages", [])]
        return "\n".join(p if isinstance(p, str) else "\n".join(b.get("text", "") for b in p) for p in parts)

    @property
    def schema(self):
        if described := self.body.get("outputConfig", {}).get("textFormat"):
            return json.loads(described["structure"]["jsonSchema"]["schema"])
        if in_words := re.search(r"must fit this schema: (.*)", self.text):
            return json.loads(in_words[1])
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")


def instance_of(schema, choice=None, root=None):
    """A value that fits a JSON Schema, with `choice` wherever there is an enum."""
    root = root or schema
    if "$ref" in schema:
        return instance_of(root["$defs"][schema["$ref"].rpartition("/")[2]], choice, root)
    if "anyOf" in schema:
        return instance_of(schema["anyOf"][0], choice, root)
    if "enum" in schema:
        return choice or schema["enum"][-1]
    if schema["type"] == "object":
        assert schema["additionalProperties"] is False and schema["required"] == list(schema["properties"])
        return {name: instance_of(each, choice, root) for name, each in schema["properties"].items()}
    if schema["type"] == "array":
        return [instance_of(schema["items"], choice, root)]
    return {"string": "Because.", "number": 0.75, "integer": 1, "boolean": True}[schema["type"]]


@cache
def _operation(service, name):
    import botocore.session

    return botocore.session.get_session().get_service_model(service).operation_model(name)


def check_shape(service, operation, value, side="input"):
    """botocore's own validator leaves out maxima and enums."""
    from botocore.validate import validate_parameters

    def walk(value, shape):
        if shape.type_name in ("list", "string"):
            assert len(value) <= shape.metadata.get("max", len(value)), f"{shape.name} is too long"
            assert value in shape.metadata.get("enum", [value]), f"{value} is no {shape.name}"
        if shape.type_name == "list":
            for each in value:
                walk(each, shape.member)
        if shape.type_name == "structure" and not shape.is_document_type:
            for name, each in value.items():
                walk(each, shape.members[name])

    shape = getattr(_operation(service, operation), f"{side}_shape")
    validate_parameters(value, shape)
    walk(value, shape)


class JudgeServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, delay_seconds=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.delay_seconds, self.answer = delay_seconds, lambda request: None
        self.requests, self.misfits = [], []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.misfits, self.misfits[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        server, parts = self.server, [unquote(part) for part in self.path.split("/")]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = "evaluate" if parts[1] == "evaluations" else parts[-1]
        request = Request(api, body.get("model") or parts[-1 if api == "evaluate" else -2], body)
        with server.lock:
            server.requests.append(request)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        fault = Fault()
        try:
            answer = server.answer(request)
            if isinstance(answer, Fault):
                fault, answer = answer, None
            time.sleep(server.delay_seconds + fault.hang_seconds)
            reply = getattr(self, f"_{api}")(request, answer, fault)
        except Exception as error:
            server.misfits.append(repr(error))
            fault = Fault(400)
        finally:
            with server.lock:
                server.in_flight -= 1
        if fault.status != 200:
            reply = {"message": fault.message, "error": {"message": fault.message, "code": fault.code}}
        self._send(json.dumps(reply).encode(), fault)

    def _send(self, payload, fault):
        self.send_response(fault.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(payload), "x-amzn-ErrorType": fault.code}
        for name, value in (headers | fault.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload[: len(payload) // 2] if fault.cut else payload)
        self.close_connection = fault.cut

    def _words(self, request, answer, fault):
        if fault.text is not None or request.schema is None:
            return fault.text or ""
        return json.dumps(instance_of(request.schema, answer))

    def _completions(self, request, answer, fault):
        message = {"role": "assistant", "content": self._words(request, answer, fault), "refusal": fault.refusal}
        return {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": fault.stop or "stop"}],
            "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
        }

    def _converse(self, request, answer, fault):
        check_shape("bedrock-runtime", "Converse", request.body | {"modelId": request.model})
        is_cached = any("cachePoint" in block for block in request.body["messages"][0]["content"])
        usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS, "cacheReadInputTokens": 100 * is_cached}
        content = [
            {"reasoningContent": {"reasoningText": {"text": "{}"}}},
            {"text": self._words(request, answer, fault)},
        ]
        reply = {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": fault.stop or "end_turn",
            "usage": usage | {"totalTokens": sum(usage.values())},
            "metrics": {"latencyMs": 1},
        }
        check_shape("bedrock-runtime", "Converse", reply, "output")
        return reply

    def _evaluate(self, request, answer, fault):
        """`answer` maps a target's id to the fields of its result, or to None for no result."""
        check_shape("bedrock-agentcore", "Evaluate", request.body | {"evaluatorId": request.model})
        spans = request.body["evaluationInput"]["sessionSpans"]
        (session,) = {span["attributes"]["session.id"] for span in spans if "session.id" in span.get("attributes", {})}
        targets = [{key[:-1]: each} for key, ids in request.body.get("evaluationTarget", {}).items() for each in ids]
        usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
        results = [
            {
                "evaluatorArn": f"arn:aws:bedrock-agentcore:::evaluator/{request.model}",
                "evaluatorId": request.model,
                "evaluatorName": request.model,
                "context": {"spanContext": {"sessionId": session, **target}},
                **fields,
            }
            for target in reversed(targets or [{}])
            if (
                fields := (answer or {}).get(
                    next(iter(target.values()), None), {"value": 1.0, "label": "Yes", "tokenUsage": usage}
                )
            )
        ]
        check_shape("bedrock-agentcore", "Evaluate", {"evaluationResults": results}, "output")
        return {"evaluationResults": results}

    def _invocations(self, request, answer, fault):
        return answer or {"label": "PASS", "value": 1}
