"""The flags that the AWS commands share."""

from tracegrade.cli.options import Flags, flag

LOG_SOURCES: Flags = {
    "agent": flag(str, "--agent", "NAME", "An AgentCore runtime's name, id or ARN. Finds its log groups."),
    "log_groups": flag(list[str], "--log-group", "GROUP", "A CloudWatch log group to read. Repeatable."),
}
PUBLISHING: Flags = {
    "namespace": flag(str, "--namespace", "NAME", "The metrics' namespace. By default Tracegrade/Evaluations."),
    "content": flag(bool, "--content", None, "Publish explanations too. They can quote the conversation."),
}
