"""What `run` returns."""

from __future__ import annotations  # Or `inspect.signature` would fail on names that are imported for typing.

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tracegrade.api.sql import frame
from tracegrade.errors import NoVerdictError, suggestion
from tracegrade.store import Run, tables

if TYPE_CHECKING:
    import polars as pl

    from tracegrade.compare import Comparison
    from tracegrade.evaluators import MinimumResult

GATE_FAILED = 1


@dataclass(frozen=True)
class RunResult:
    """A stored run and how its gates went. Each table is an attribute too, as a Polars frame: `result.sessions`."""

    run: Run = field(repr=False)
    name: str
    session_count: int
    report_folder: Path | None = None
    minimums: Sequence[MinimumResult] = ()
    comparison: Comparison | None = field(default=None, repr=False)
    no_verdict: Sequence[str] = ()
    """Why there is no verdict, apart from what `minimums` and `comparison` say."""

    @property
    def exit_code(self) -> int:
        """As the command's: 0 if no gate failed, 1 if one did, 3 if there is no verdict."""
        statuses = {minimum.status for minimum in self.minimums}
        compared = self.comparison.exit_code if self.comparison else 0
        if compared == GATE_FAILED or "missed" in statuses:
            return GATE_FAILED
        return NoVerdictError.exit_code if self.no_verdict or "no_verdict" in statuses else compared

    def sql(self, query: str) -> pl.DataFrame:
        """Run SQL, or a named query, on this run alone."""
        return frame(self.run.store, [self.run], query)

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name not in tables():
            raise AttributeError(f"a run has no table named {name!r}.{suggestion(name, tables())}")
        return self.sql(f"from {name}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *tables()]
