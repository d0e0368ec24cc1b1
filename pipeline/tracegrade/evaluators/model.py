"""What every evaluator is, whatever computes its scores."""

from dataclasses import dataclass, fields
from typing import Any, Literal

Level = Literal["session", "trace", "tool_call"]
Kind = Literal["check", "metric", "trajectory", "judge", "custom", "imported"]
TARGET_IDS: dict[str, tuple[str, ...]] = {
    "session": ("session_id",),
    "trace": ("session_id", "trace_id"),
    "tool_call": ("session_id", "trace_id", "span_id"),
}


@dataclass(frozen=True, kw_only=True)
class Evaluator:
    """A row of the `evaluators` table."""

    id: str
    level: Level
    kind: Kind
    version: str
    description: str
    judge: str | None = None
    low: float | None = 0.0
    high: float | None = 1.0
    lower_is_better: bool = False
    gates: bool = True

    @property
    def row(self) -> dict[str, Any]:
        names = [field.name for field in fields(Evaluator)]
        return {"evaluator" if name == "id" else name: getattr(self, name) for name in names}


@dataclass(frozen=True, kw_only=True)
class SqlEvaluator(Evaluator):
    """Scores in columns: its query gives one row per target, with columns of `scores`."""

    query: str
