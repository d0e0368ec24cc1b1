"""A session as judges and Python evaluators see it. What was not recorded is None."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True, kw_only=True)
class DeclaredTool:
    name: str
    description: str | None = None
    parameters: Any = field(default=None, hash=False)


@dataclass(frozen=True, kw_only=True)
class Agent:
    name: str | None = None
    is_top: bool = True
    system_prompt: str | None = None
    tools: tuple[DeclaredTool, ...] | None = None
    tools_complete: bool = True


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """Calls of a turn that share a `step` were made in parallel. Times are UTC."""

    name: str
    arguments: Any = None
    result: str | None = None
    failed: bool = False
    span_id: str = ""
    step: int | None = None
    agent: Agent | None = None
    description: str | None = None
    parameters: Any = None
    started_at: datetime | None = None
    ended_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Turn:
    """`answered` is False if the agent gave no answer, and None if the telemetry cannot tell."""

    user_prompt: str | None = None
    response: str | None = None
    answered: bool | None = True
    failed: bool = False
    error: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    agents: tuple[Agent, ...] = ()
    expected_response: str | None = None
    trace_id: str = ""
    duration_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def crashed(self) -> bool:
        """It ended in an error, without an answer."""
        return self.failed and self.answered is False


@dataclass(frozen=True, kw_only=True)
class Session:
    turns: tuple[Turn, ...]
    session_id: str = ""
    service: str | None = None
    scenario_id: str | None = None
    expected_trajectory: tuple[str, ...] | None = None
    assertions: tuple[str, ...] = ()
    # Raw spans and event records as JSON, read only for the evaluators that send them on.
    records: tuple[str, ...] = field(default=(), repr=False)

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(call for turn in self.turns for call in turn.tool_calls)

    @property
    def trajectory(self) -> tuple[str, ...]:
        return tuple(call.name for call in self.tool_calls)


@dataclass(frozen=True, eq=False)
class Target:
    """What one score is about: a session, one of its turns, or one of that turn's calls."""

    session: Session
    turn_index: int | None = None
    call_index: int | None = None

    @property
    def turns(self) -> tuple[Turn, ...]:
        """The turns that are being scored."""
        return self.session.turns if self.turn_index is None else (self.turn,)

    @property
    def turn(self) -> Turn:
        assert self.turn_index is not None
        return self.session.turns[self.turn_index]

    @property
    def call(self) -> ToolCall:
        assert self.call_index is not None
        return self.turn.tool_calls[self.call_index]

    @property
    def trace_id(self) -> str | None:
        return None if self.turn_index is None else self.turn.trace_id

    @property
    def span_id(self) -> str | None:
        return None if self.call_index is None else self.call.span_id


def targets_of(session: Session, level: str) -> list[Target]:
    if level == "session":
        return [Target(session)]
    if level == "trace":
        return [Target(session, index) for index in range(len(session.turns))]
    return [Target(session, i, j) for i, turn in enumerate(session.turns) for j in range(len(turn.tool_calls))]
