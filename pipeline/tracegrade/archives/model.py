"""An input file, and the account of what reading it found."""

from dataclasses import dataclass, field

PLACES_KEPT = 5


@dataclass(frozen=True)
class InputFile:
    path: str  # Absolute, an s3:// address, or the name of a pipe.
    size: int
    identity: str  # Changes whenever the content may have.
    copy: str | None = None  # Where a pipe's content waits.

    @property
    def local_path(self) -> str:
        return self.copy or self.path


@dataclass
class FileAccount:
    container: str = "empty"
    skipped: int = 0
    rejected: int = 0
    rejected_others: int = 0  # Of the rejected, those with no sign of being telemetry.
    rejected_batches: int = 0  # Of the rejected, those that held many records.
    batches: int = 0  # The OTLP requests, envelopes and Jaeger traces that were opened.
    rejected_at: list[str] = field(default_factory=list)
    damage: str | None = None  # Why part of the file could not be read.
    truncation: str | None = None  # Why the file holds less than the query that made it matched.

    def reject(self, position: int, cause: str) -> None:
        self.rejected += 1
        if len(self.rejected_at) < PLACES_KEPT:
            self.rejected_at.append(f"line {position}: {cause}")

    def damaged(self, cause: str) -> None:
        """Keep the first cause: later ones follow from it."""
        self.damage = self.damage or cause
