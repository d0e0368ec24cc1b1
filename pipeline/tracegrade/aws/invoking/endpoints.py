"""One call to an agent, by IAM or over plain HTTP. Answers are read from the telemetry, so replies are not kept."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any
from urllib.parse import quote, urlsplit

from tracegrade.archives.aws_session import aws_errors, client
from tracegrade.aws.invoking.http import KEPT_BYTES, check_url, post
from tracegrade.aws.invoking.sign_in import Token
from tracegrade.aws.log_groups import Agent, region_of
from tracegrade.errors import UsageError, suggestion
from tracegrade.settings.aws import InvokeSettings

ACCEPT = "application/json, text/event-stream"
# The runtime answers 424 both while it starts and when the agent fails. Only the latter names the agent's own status.
_AGENTS_STATUS = re.compile(r"Received error \((4\d\d|500)\) from runtime")
_TRY_AGAIN = {409, 424, 429}


@dataclass(frozen=True)
class Message:
    session_id: str
    trace_id: str
    span_id: str
    payload: bytes

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.span_id}-01"

    @property
    def xray_header(self) -> str:
        return f"Root=1-{self.trace_id[:8]}-{self.trace_id[8:]};Parent={self.span_id};Sampled=1"


@dataclass(frozen=True)
class Reply:
    status: int | None
    outcome: str
    try_again: bool = False

    @classmethod
    def of(cls, status: int, text: str) -> Reply:
        if status == 424 and (own := _AGENTS_STATUS.search(text)):
            return cls(int(own[1]), f"HTTP {own[1]} from the agent")
        return cls(status, f"HTTP {status}", status in _TRY_AGAIN)

    @classmethod
    def none(cls, error: BaseException) -> Reply:
        return cls(None, f"no reply ({type(getattr(error, 'reason', error)).__name__})")


Endpoint = Callable[[Message], Reply]


def invocations_url(url: str) -> str:
    """A bare host means its `/invocations`."""
    check_url(url, carries_secret=False)
    parts = urlsplit(url)
    return url if parts.path.strip("/") else parts._replace(path="/invocations").geturl()


def over_http(url: str, token: Token | None, settings: InvokeSettings) -> Endpoint:
    check_url(url, carries_secret=token is not None)

    def send(message: Message) -> Reply:
        headers = {
            "Content-Type": "application/json",
            "Accept": ACCEPT,
            "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": message.session_id,
            "X-Amzn-Trace-Id": message.xray_header,
            "traceparent": message.traceparent,
            "baggage": f"session.id={message.session_id}",
        } | ({"Authorization": f"Bearer {token.current()}"} if token else {})
        try:
            status, body = post(url, message.payload, headers, settings.timeout_seconds)
        except (OSError, HTTPException) as error:
            return Reply.none(error)
        return Reply.of(status, body.decode(errors="replace"))

    return send


class Runtime:
    """An AgentCore runtime's endpoint."""

    def __init__(self, agent: Agent, qualifier: str, settings: InvokeSettings) -> None:
        self._arn, self._qualifier = agent.arn or _find_arn(agent), qualifier
        self._client = client(
            "bedrock-agentcore",
            retries={"total_max_attempts": 1},  # The SDK would send a turn again after a time-out.
            read_timeout=settings.timeout_seconds,
            max_pool_connections=settings.concurrency,
            **region_of(agent),
        )

    @property
    def url(self) -> str:
        """For bearer tokens, which the SDK cannot send."""
        root, arn = self._client.meta.endpoint_url.rstrip("/"), quote(self._arn, safe="")
        return f"{root}/runtimes/{arn}/invocations?qualifier={quote(self._qualifier, safe='')}"

    def by_iam(self, message: Message) -> Reply:
        from botocore import exceptions as sdk

        with aws_errors(f"invoke {self._arn}"):
            try:
                reply = self._client.invoke_agent_runtime(
                    agentRuntimeArn=self._arn,
                    qualifier=self._qualifier,
                    runtimeSessionId=message.session_id,
                    traceParent=message.traceparent,
                    traceId=message.xray_header,
                    contentType="application/json",
                    accept=ACCEPT,
                    payload=message.payload,
                )
                for _ in reply["response"].iter_chunks(KEPT_BYTES):
                    pass
            except sdk.ClientError as error:
                if (status := _status(error.response)) in (401, 403, 404):
                    raise  # Our credentials or the ARN are wrong, which says nothing about the agent.
                return Reply.of(status, str(error))
            except (sdk.HTTPClientError, sdk.IncompleteReadError) as error:
                return Reply.none(error)
        return Reply.of(_status(reply), "")


def _status(response: Any) -> int:
    return int(response["ResponseMetadata"]["HTTPStatusCode"])


def _find_arn(agent: Agent) -> str:
    with aws_errors("list the AgentCore runtimes"):
        pages = client("bedrock-agentcore-control").get_paginator("list_agent_runtimes").paginate()
        runtimes = list(pages.search("agentRuntimes"))
    for runtime in runtimes:
        if (agent.id or agent.name) in (runtime["agentRuntimeId"], runtime["agentRuntimeName"]):
            return str(runtime["agentRuntimeArn"])
    names = [runtime["agentRuntimeName"] for runtime in runtimes]
    raise UsageError(f"this region has no AgentCore runtime {agent.id or agent.name!r}.{suggestion(agent.name, names)}")
