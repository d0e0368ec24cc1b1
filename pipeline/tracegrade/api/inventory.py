"""What loading found: how much was read, how much was rebuilt from it, and what is wrong with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tracegrade.report.text import plural
from tracegrade.store import Database, Manifest, read_sql


@dataclass(frozen=True)
class Finding:
    """A row of the `findings` table."""

    kind: str
    severity: str
    subject: str | None
    count: int | None
    summary: str
    example: str | None
    effect: str | None
    remedy: str | None


@dataclass(frozen=True)
class Inventory:
    files: int
    containers: Sequence[str]
    records: int
    skipped: int
    rejected: int
    sessions: int
    turns: int
    tool_calls: int
    frameworks: Sequence[str]
    findings: Sequence[Finding]
    incomplete_reasons: Sequence[str]

    @classmethod
    def of(cls, db: Database, manifest: Manifest) -> Self:
        (counts,) = db.rows(read_sql("explore/inventory"))
        findings = [Finding(**row) for row in db.rows(read_sql("explore/findings"))]
        return cls(**counts, findings=findings, incomplete_reasons=manifest.incomplete_reasons)

    @property
    def can_be_evaluated(self) -> bool:
        """It holds sessions, is whole, and has no finding as grave as an error."""
        has_errors = any(finding.severity == "error" for finding in self.findings)
        return self.sessions > 0 and not self.incomplete_reasons and not has_errors

    @property
    def seen(self) -> str:
        """What the files held, in words."""
        containers = f" ({', '.join(self.containers)})" if self.containers else ""
        return (
            f"{plural(self.files, 'file')}{containers} with {plural(self.records, 'telemetry record')}, "
            f"{self.skipped:,} other and {self.rejected:,} broken entries"
        )

    @property
    def rebuilt(self) -> str:
        """What came of them, in words."""
        frameworks = f" ({', '.join(self.frameworks)})" if self.frameworks else ""
        turns, calls = plural(self.turns, "turn"), plural(self.tool_calls, "tool call")
        return f"{plural(self.sessions, 'session')}{frameworks}, {turns} and {calls}"
