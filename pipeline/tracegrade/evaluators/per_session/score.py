"""The one result type of every evaluator."""

from dataclasses import dataclass
from typing import Literal, Self


@dataclass(frozen=True)
class Score:
    """A verdict on a session, turn or tool call: `Score(0.5, "half of the items were listed")`."""

    value: float | None = None
    explanation: str | None = None
    label: str | None = None
    status: Literal["scored", "skipped", "error"] = "scored"
    applies: bool = True

    @classmethod
    def skipped(cls, reason: str) -> Self:
        """It should have been scored and could not be. This counts against coverage."""
        return cls(explanation=reason, status="skipped")

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        """There is nothing to score here. This does not count against coverage."""
        return cls(explanation=reason, status="skipped", applies=False)

    @classmethod
    def error(cls, reason: str) -> Self:
        """The evaluator failed, which says nothing about the agent."""
        return cls(explanation=reason, status="error")
