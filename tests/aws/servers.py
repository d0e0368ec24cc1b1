"""Small servers on loopback: a front to moto that records and disturbs requests, and a scripted agent."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import Message
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from support.telemetry import Session, Tool, Turn, records

RUNTIME_ID = "shop-AbCdE12345"
RUNTIME_ARN = f"arn:aws:bedrock-agentcore:us-east-1:123456789012:runtime/{RUNTIME_ID}"
AGENT_GROUP = f"/aws/bedrock-agentcore/runtimes/{RUNTIME_ID}-DEFAULT"
SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    received_at: float = field(default_factory=time.monotonic)

    @property
    def operation(self):
        return self.headers.get("X-Amz-Target", "").rpartition(".")[2]

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Server:
    """`answer(request)` gives (status, body) or (status, body, headers), or None to pass the request `behind`."""

    answer: object
    behind: str | None = None
    url: str = ""
    requests: list = field(default_factory=list)

    def asked(self, operation):
        return [request for request in self.requests if request.operation == operation]

    def forward(self, request):
        connection = HTTPConnection(urlsplit(self.behind).netloc)
        headers = {name: value for name, value in request.headers.items() if name.lower() != "expect"}
        connection.request(request.method, request.path, request.body, headers)
        with connection.getresponse() as reply:
            return reply.status, reply.read(), dict(reply.getheaders())


@contextmanager
def serving(answer=lambda request: None, behind=None):
    server = Server(answer, behind)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle_any(self):
            request = Request(
                self.command, self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0))
            )
            server.requests.append(request)
            status, body, *more = server.answer(request) or server.forward(request)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response_only(status)
            for name, value in (
                {"Content-Length": len(body), "Connection": "close"} | (more[0] if more else {})
            ).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        listening.handle_error = lambda *_: None  # Some tests hang up on purpose.
        server.url = f"http://127.0.0.1:{listening.server_port}"
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            listening.shutdown()


def aws_error(code, message="no", status=400):
    return status, {"__type": code, "message": message}, {"x-amzn-ErrorType": code}


def put_records(logs, group, rows, stream="spans"):
    """Write spans, or (milliseconds, text) pairs, as log events."""
    pairs = [row if isinstance(row, tuple) else (row["endTimeUnixNano"] // 10**6, json.dumps(row)) for row in rows]
    for create, place in ((logs.create_log_group, {}), (logs.create_log_stream, {"logStreamName": stream})):
        try:
            create(logGroupName=group, **place)
        except logs.exceptions.ResourceAlreadyExistsException:
            continue
    if events := [{"timestamp": at, "message": message} for at, message in sorted(pairs)]:
        reply = logs.put_log_events(logGroupName=group, logStreamName=stream, logEvents=events)
        assert not reply.get("rejectedLogEventsInfo")


def traced_turn(request, *, session_id=None, follows_traceparent=True, **turn):
    """The spans that an instrumented agent would record for this call."""
    turn = Turn(request.json.get("prompt"), "Done.", [Tool("get_order", seconds=0)], model_seconds=1e-5, **turn)
    session = Session([turn], id=session_id or request.headers[SESSION_HEADER], start=datetime.now(UTC))
    _, trace_id, parent, _ = request.headers["traceparent"].split("-")
    spans = list(records([session], seed=trace_id))
    if follows_traceparent:
        spans = [{"parentSpanId": parent} | span | {"traceId": trace_id} for span in spans]
    return spans
