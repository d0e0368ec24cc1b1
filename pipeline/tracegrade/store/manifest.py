"""What a run is made of."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from tracegrade.errors import TracegradeError

FORMAT_VERSION = 1


@dataclass
class Manifest:
    name: str
    created_at: str
    sources: list[str] = field(default_factory=list)
    series: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, Any] = field(default_factory=dict)
    incomplete_reasons: list[str] = field(default_factory=list)
    against: str | None = None
    verdict: str | None = None
    report_folder: str | None = None  # From the store, so that a project can be moved or copied with both.
    # What the run shares with others, and so what `prune` must keep: names under staged/, built/ and verdicts/.
    batches: list[str] = field(default_factory=list)
    slices: list[str] = field(default_factory=list)
    verdict_keys: list[str] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return not self.incomplete_reasons

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls(**json.loads((folder / "manifest.json").read_bytes()))
        except (ValueError, TypeError) as error:
            raise TracegradeError(
                f"the run in {folder} is damaged ({error}). Delete that folder, and load its archive again."
            ) from error

    def write(self, folder: Path) -> None:
        (folder / "manifest.json").write_text(json.dumps(asdict(self)), encoding="utf-8")
