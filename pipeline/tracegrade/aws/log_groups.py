"""The CloudWatch log groups that hold an agent's telemetry."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import orjson

from tracegrade.archives.aws_session import aws_errors
from tracegrade.errors import UsageError, suggestion

SHARED_SPANS = "aws/spans"
RUNTIME_PREFIX = "/aws/bedrock-agentcore/runtimes/"
_GROUP_NAME = re.compile(r"[.\-_/#A-Za-z0-9]{1,512}")
_AGENT = re.compile(
    r"(?:arn:[\w-]+:bedrock-agentcore:(?P<region>[a-z0-9-]+):\d{12}:runtime/)?"
    r"(?P<name>[A-Za-z][A-Za-z0-9_]*)(?P<suffix>-[A-Za-z0-9]{10})?"
)


@dataclass(frozen=True)
class Agent:
    """An AgentCore runtime, as typed: its name, its id (the name and ten more characters) or its ARN."""

    name: str
    id: str | None
    arn: str | None
    region: str | None
    endpoint: str | None = None  # By default all of them.

    @classmethod
    def parse(cls, typed: str) -> Agent:
        if not (found := _AGENT.fullmatch(typed.strip())):
            raise UsageError(f"{typed!r} is not an AgentCore runtime's name, id or ARN, such as order_support.")
        runtime_id = found["suffix"] and found["name"] + found["suffix"]
        return cls(found["name"], runtime_id, found[0] if found["region"] else None, found["region"])

    def wrote(self, message: str) -> bool:
        """Whether a record's resource names this agent: as its service, in its ARN or in its log group."""
        try:
            resource = orjson.loads(message)["resource"]["attributes"].values()
        except orjson.JSONDecodeError, LookupError, TypeError, AttributeError:
            return True  # Whose it is cannot be told, and `run` accounts for what it cannot read.
        own = re.compile(rf"(?:^|/){self.name}(?:$|\.|-[A-Za-z0-9]{{10}}\b)")
        return any(own.search(value) for value in resource if isinstance(value, str))


@dataclass(frozen=True)
class LogGroup:
    name: str
    arn: str
    retention_days: int | None
    only: Agent | None = None  # In a group that agents share, the one whose records are wanted.


def region_of(agent: Agent | None) -> dict[str, Any]:
    """Client settings that follow an ARN to its own region."""
    return {"region_name": agent.region} if agent and agent.region else {}


def check_group_name(name: str) -> None:
    if not _GROUP_NAME.fullmatch(name):
        raise UsageError(f"{name!r} is not a log group's name. Give the name, such as aws/spans, not an ARN.")


def find_groups(logs: Any, names: Sequence[str], agent: Agent | None) -> list[LogGroup]:
    """The groups named, and the agent's own with its share of `aws/spans`."""
    if not names and not agent:
        raise UsageError("say what to read, with --agent NAME or --log-group GROUP.")
    found = _agents_groups(logs, agent) if agent else []
    found += [_named_group(logs, name) for name in names]
    return list({group.name: group for group in found}.values())


def groups_under(logs: Any, prefix: str) -> list[LogGroup]:
    with aws_errors("list log groups"):
        pages = logs.get_paginator("describe_log_groups").paginate(logGroupNamePrefix=prefix)
        return [LogGroup(g["logGroupName"], g["arn"], g.get("retentionInDays")) for g in pages.search("logGroups")]


def _named_group(logs: Any, name: str) -> LogGroup:
    check_group_name(name)
    if group := next((group for group in groups_under(logs, name) if group.name == name), None):
        return group
    likely = [SHARED_SPANS, *(group.name for group in groups_under(logs, "/aws/bedrock-agentcore/"))]
    hint = suggestion(name, set(likely) - {name}) or " Check the name, and the region and profile in use."
    raise UsageError(f"there is no log group {name!r} in {logs.meta.region_name}.{hint}")


def _agents_groups(logs: Any, agent: Agent) -> list[LogGroup]:
    own = groups_under(logs, f"{RUNTIME_PREFIX}{agent.id or agent.name}-")
    if own and agent.endpoint:
        endpoints = [group.name.rpartition("-")[2] for group in own]
        if not (own := [group for group in own if group.name.endswith(f"-{agent.endpoint}")]):
            raise UsageError(
                f"no log group belongs to the endpoint {agent.endpoint!r} of {agent.name}. "
                f"There are groups for {', '.join(endpoints)}: check --qualifier."
            )
    if not own:
        known = {group.name.removeprefix(RUNTIME_PREFIX).split("-")[0] for group in groups_under(logs, RUNTIME_PREFIX)}
        raise UsageError(
            f"no log group in {logs.meta.region_name} belongs to the agent {agent.id or agent.name!r}."
            f"{suggestion(agent.name, known - {agent.name})} "
            "For an agent hosted outside AgentCore, name its groups with --log-group."
        )
    shared = [group for group in groups_under(logs, SHARED_SPANS) if group.name == SHARED_SPANS]
    return own + [replace(group, only=agent) for group in shared]
