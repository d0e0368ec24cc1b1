"""`doctor --aws`: can this account's telemetry be pulled and scored?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from tracegrade.archives.aws_session import aws_errors, client
from tracegrade.aws.log_groups import (
    RUNTIME_PREFIX,
    SHARED_SPANS,
    Agent,
    LogGroup,
    find_groups,
    groups_under,
    region_of,
)
from tracegrade.aws.pulling.stretches import milliseconds
from tracegrade.errors import TracegradeError


@dataclass(frozen=True)
class AccountCheck:
    subject: str
    passed: bool
    detail: str
    remedy: str | None = None


def check_account(*, agent: str | None = None, log_groups: Sequence[str] = ()) -> list[AccountCheck]:
    """Check the credentials, Transaction Search, the log groups and the right to read them. Nothing is changed.

    With no agent or group named, the groups of every AgentCore runtime in the region are checked.
    """
    runtime = Agent.parse(agent) if agent else None
    region = region_of(runtime)
    checks = _checked("Credentials", lambda: [_credentials(client("sts", **region))])
    if checks[0].passed:
        checks += _checked("Transaction Search", lambda: [_transaction_search(client("xray", **region))])
        checks += _checked("Log groups", lambda: _groups(client("logs", **region), log_groups, runtime))
    return checks


def _checked(subject: str, check: Callable[[], list[AccountCheck]]) -> list[AccountCheck]:
    """A check that cannot be made has failed, and the error holds the remedy."""
    try:
        return check()
    except TracegradeError as error:
        return [AccountCheck(subject, False, str(error))]


def _credentials(sts: Any) -> AccountCheck:
    with aws_errors("check the credentials"):
        return AccountCheck("Credentials", True, f"Signed in as {sts.get_caller_identity()['Arn']}.")


def _transaction_search(xray: Any) -> AccountCheck:
    with aws_errors("ask X-Ray where spans go"):
        setting = xray.get_trace_segment_destination()
    checked = partial(AccountCheck, "Transaction Search")
    if setting.get("Destination") != "CloudWatchLogs":
        remedy = "Enable it in the CloudWatch console, under Application Signals. It applies to new traces only."
        return checked(False, f"It is off in {xray.meta.region_name}, so no span reaches a log group.", remedy)
    if setting.get("Status") != "ACTIVE":
        return checked(False, "It is still being enabled.", "Check again in ten minutes.")
    return checked(True, f"It is on in {xray.meta.region_name}.")


def _groups(logs: Any, names: Sequence[str], agent: Agent | None) -> list[AccountCheck]:
    if names or agent:
        groups = find_groups(logs, names, agent)
    else:
        groups = groups_under(logs, RUNTIME_PREFIX) + groups_under(logs, SHARED_SPANS)
    if all(group.name == SHARED_SPANS for group in groups):
        detail = "No agent's own group is among them, and aws/spans may hold spans without their messages."
        found = AccountCheck("Log groups", False, detail, "Name the agent with --agent, or its group with --log-group.")
    else:
        found = AccountCheck("Log groups", True, f"{len(groups)} found.")
    return [found, *(check for group in groups for check in _checked(group.name, partial(_readable, logs, group)))]


def _readable(logs: Any, group: LogGroup) -> list[AccountCheck]:
    with aws_errors(f"read the log group {group.name}"):
        since = milliseconds(datetime.now(UTC) - timedelta(days=1))
        page = logs.filter_log_events(logGroupName=group.name, startTime=since, limit=1)
    kept = f"for {group.retention_days} days" if group.retention_days else "for ever"
    silent = "" if page.get("events") or page.get("nextToken") else " It has none from the last day."
    return [AccountCheck(group.name, True, f"It can be read, and keeps events {kept}.{silent}")]
