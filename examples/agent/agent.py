"""An order-support agent on Strands, served with AgentCore Runtime's `/invocations` contract.

Its spans go to a file. `--without TOOL` plays a release that dropped a tool.
"""

import argparse
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from opentelemetry import propagate, trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from scripted_model import ScriptedModel
from strands import Agent, tool

INSTRUCTIONS = "You are the order-support agent of an online shop. Use the tools; never guess an order's state."


@tool
def get_order(order_id: str) -> str:
    """Look up an order."""
    return f"{order_id}: shipped, $40.00"


@tool
def track_shipment(order_id: str) -> str:
    """Ask the carrier where an order's parcel is."""
    return f"{order_id}: at the local depot"


@tool
def issue_refund(order_id: str) -> str:
    """Refund an order."""
    return f"{order_id}: refunded"


TOOLS = {each.tool_name: each for each in (get_order, track_shipment, issue_refund)}


class SpanFile(SpanExporter):
    """Appends each span in the form that CloudWatch keeps it."""

    def __init__(self, path):
        self.path = path

    def export(self, spans):
        with self.path.open("a", encoding="utf-8") as file:
            file.write("".join(json.dumps(self.record(span)) + "\n" for span in spans))
        return SpanExportResult.SUCCESS

    @staticmethod
    def record(span):
        return {
            "resource": {"attributes": dict(span.resource.attributes)},
            "scope": {"name": span.instrumentation_scope.name},
            "traceId": trace.format_trace_id(span.context.trace_id),
            "spanId": trace.format_span_id(span.context.span_id),
            "parentSpanId": span.parent and trace.format_span_id(span.parent.span_id),
            "name": span.name,
            "startTimeUnixNano": span.start_time,
            "endTimeUnixNano": span.end_time,
            "attributes": dict(span.attributes),
            "events": [
                {"name": event.name, "timeUnixNano": event.timestamp, "attributes": dict(event.attributes)}
                for event in span.events
            ],
            "status": {"code": span.status.status_code.name, "message": span.status.description},
        }


def serve(port, tools, provider):
    conversations = {}

    class Invocations(BaseHTTPRequestHandler):
        def do_POST(self):
            if self.path != "/invocations":
                return self.send_error(404)
            session_id = self.headers["X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"]
            prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["prompt"]
            if session_id not in conversations:
                conversations[session_id] = Agent(
                    ScriptedModel(),
                    name="order_support",
                    system_prompt=INSTRUCTIONS,
                    tools=tools,
                    trace_attributes={"session.id": session_id},
                    callback_handler=None,
                )
            caller = propagate.extract({name.lower(): value for name, value in self.headers.items()})
            tracer = trace.get_tracer("opentelemetry.instrumentation.wsgi")
            try:
                with tracer.start_as_current_span("POST /invocations", caller):
                    answer = str(conversations[session_id](prompt)).strip()
            finally:
                provider.force_flush()  # A runtime may freeze the process as soon as it has answered.
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"result": answer}).encode())
            return None

    with ThreadingHTTPServer(("127.0.0.1", port), Invocations) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--spans", type=Path, default=Path("spans.jsonl"), help="the file to append spans to")
    parser.add_argument("--without", choices=TOOLS, help="a tool to leave out")
    options = parser.parse_args()
    options.spans.touch()
    provider = TracerProvider(resource=Resource({"service.name": "order_support.DEFAULT"}))
    provider.add_span_processor(BatchSpanProcessor(SpanFile(options.spans)))
    trace.set_tracer_provider(provider)
    serve(options.port, [each for name, each in TOOLS.items() if name != options.without], provider)
