"""Write single spans and event records by hand, for telemetry that no well-behaved framework gives."""

import hashlib
import json

OTEL = "opentelemetry.instrumentation.example"
START_NS = 1_790_000_000 * 10**9


def hex_id(name, digits):
    return hashlib.sha256(name.encode()).hexdigest()[:digits]


def parts(role, *items):
    """OTel messages: one message, whose items are texts or ready-made parts."""
    listed = [{"type": "text", "content": item} if isinstance(item, str) else item for item in items]
    return [{"role": role, "parts": listed}]


class Trace:
    """A trace whose session id is its name. Spans are named, and times are in seconds."""

    def __init__(self, name, scope=OTEL, session=True):
        self.name, self.scope, self.id = name, scope, hex_id(name, 32)
        self.shared = {"session.id": name} if session else {}
        self.records = []

    def span(self, name, start, end, attributes=None, *, parent=None, scope=None, error=None, **fields):
        given = {key: json.dumps(v) if isinstance(v, list | dict) else v for key, v in (attributes or {}).items()}
        self.records.append(
            self._record(name, scope)
            | {
                "parentSpanId": parent and hex_id(parent, 16),
                "name": name,
                "startTimeUnixNano": START_NS + int(start * 10**9),
                "endTimeUnixNano": START_NS + int(end * 10**9),
                "attributes": self.shared | given,
                "status": {"code": "ERROR", "message": error} if error else {"code": "UNSET"},
                **fields,
            }
        )
        return self

    def agent(self, prompt=None, response=None, *, name="agent", start=0, end=10, attributes=None, **options):
        content = _messages(prompt and parts("user", prompt), response and parts("assistant", response))
        return self.span(
            name, start, end, {"gen_ai.operation.name": "invoke_agent", **content, **(attributes or {})}, **options
        )

    def chat(
        self, name, start, end, heard=None, said=None, tokens=(100, 10), attributes=None, parent="agent", **options
    ):
        """`heard` and `said` are text, or OTel messages."""
        heard, said = (parts(r, m) if isinstance(m, str) else m for r, m in (("user", heard), ("assistant", said)))
        usage = dict(zip(("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"), tokens, strict=False))
        given = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "gpt-4o-mini",
            **usage,
            **_messages(heard, said),
        }
        return self.span(name, start, end, given | (attributes or {}), parent=parent, **options)

    def tool(self, name, start, end, arguments=None, result=None, parent="agent", attributes=None, **options):
        given = {"gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": result, **(attributes or {})}
        marked = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name.split("#")[0]}
        known = {key: value for key, value in given.items() if value is not None}
        return self.span(name, start, end, marked | known, parent=parent, **options)

    def event_record(self, span, end, heard, said):
        """Entries are (role, content)."""
        sides = {"input": heard, "output": said}
        body = {
            side: {"messages": [{"role": r, "content": c} for r, c in each]} for side, each in sides.items() if each
        }
        attributes = self.shared | {"event.name": self.scope}
        self.records.append(
            self._record(span) | {"timeUnixNano": START_NS + end * 10**9, "body": body, "attributes": attributes}
        )
        return self

    def _record(self, span, scope=None):
        resource = {"attributes": {"service.name": self.name, "aws.log.group.names": f"/agents/{self.name}"}}
        return {
            "resource": resource,
            "scope": {"name": scope or self.scope},
            "traceId": self.id,
            "spanId": hex_id(span, 16),
        }


def _messages(heard, said):
    return {f"gen_ai.{side}.messages": each for side, each in (("input", heard), ("output", said)) if each}
