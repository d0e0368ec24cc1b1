"""The evaluators that need no model. Raise a version whenever a change to its SQL can change a score."""

from tracegrade.evaluators.model import Level, SqlEvaluator
from tracegrade.store import read_sql

# What each metric measures, in columns that both `sessions` and `turns` have.
MEASURES = {
    "Check.Latency": "duration_ms",
    "Check.Tokens": "input_tokens + output_tokens",
    "Check.Cost": "cost_usd",
    "Check.ModelCalls": "model_call_count",
    "Check.ToolCalls": "tool_call_count",
}


def _check(name: str, level: Level, file: str, description: str, *, gates: bool, version: str = "1") -> SqlEvaluator:
    return SqlEvaluator(
        id=f"Check.{name}",
        level=level,
        kind="check",
        version=version,
        description=description,
        gates=gates,
        query=read_sql(f"evaluators/{file}"),
    )


def _metric(name: str, description: str, *, known_if: str = "true") -> SqlEvaluator:
    measure = f"if({known_if}, {MEASURES[f'Check.{name}']}, null)"
    return SqlEvaluator(
        id=f"Check.{name}",
        level="session",
        kind="metric",
        version="2",
        description=description,
        high=None,
        lower_is_better=True,
        gates=False,
        query=read_sql("evaluators/metric").replace("$measure", measure),
    )


def _trajectory(name: str, match: str, description: str, *, gates: bool) -> SqlEvaluator:
    return SqlEvaluator(
        id=f"Builtin.Trajectory{name}Match",
        level="session",
        kind="trajectory",
        version="2",
        description=description,
        gates=gates,
        query=read_sql("evaluators/trajectory").replace("$match", match),
    )


CHECKS = (
    _check("TurnAnswered", "trace", "turn_answered", "The agent answered.", gates=True),
    _check("TurnSucceeded", "trace", "turn_succeeded", "The turn did not end in an error.", gates=False),
    _check("ToolSucceeded", "tool_call", "tool_succeeded", "The tool call did not end in an error.", gates=True),
    _check("ToolDeclared", "tool_call", "tool_declared", "The agent had declared the tool.", gates=False),
    _check("ValidArguments", "tool_call", "valid_arguments", "The arguments parse and fit the schema.", gates=True),
    _check(
        "NoLoop",
        "trace",
        "no_loop",
        "No identical tool call was made three times in the turn.",
        gates=True,
        version="2",
    ),
)
METRICS = (
    _metric("Latency", "Milliseconds that the user waited in a session."),
    _metric("Tokens", "Input and output tokens of a session."),
    _metric("Cost", "US dollars of model use in a session."),
    _metric("ModelCalls", "Model requests in a session."),
    _metric(
        "ToolCalls",
        "Tool calls in a session.",
        known_if="session_id not in (select session_id from checked_turns where lost_calls)",
    ),
)
TRAJECTORIES = (
    _trajectory("ExactOrder", "exact_order", "The expected tools were called in order, and no others.", gates=False),
    _trajectory("InOrder", "in_order", "The expected tools were called in order.", gates=True),
    _trajectory("AnyOrder", "any_order", "The expected tools were called, in any order.", gates=True),
)
