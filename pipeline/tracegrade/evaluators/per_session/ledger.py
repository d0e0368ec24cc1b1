"""What a series of runs has spent on calls today, so that its caps hold for the day.

A call is entered at its dearest before it is sent, and corrected after. So a run that fails or is killed still counts.
"""

from datetime import UTC, datetime
from urllib.parse import quote

from tracegrade.store import Store


class Ledger:
    """One file for each UTC day, with a line for each change to the calls and the dollars."""

    def __init__(self, store: Store, series: str) -> None:
        self._folder = store.root / "spending" / f"series-{quote(series, safe='')}"
        self._today = self._folder / f"{datetime.now(UTC):%F}"

    @classmethod
    def kept_for(cls, store: Store, series: str | None) -> Ledger | None:
        """None unless one was begun for the series. Without one, caps hold for each run."""
        return ledger if series and (ledger := cls(store, series))._folder.is_dir() else None

    def begin(self) -> None:
        """Make the series keep a ledger, and drop the pages of earlier days."""
        self._folder.mkdir(parents=True, exist_ok=True)
        for page in self._folder.iterdir():
            if page.name < self._today.name:
                page.unlink()

    def spent(self) -> tuple[int, float]:
        entries = [line.split() for line in self._today.read_text().splitlines()] if self._today.exists() else []
        return sum(int(calls) for calls, _ in entries), sum(float(dollars) for _, dollars in entries)

    def enter(self, calls: int, dollars: float) -> None:
        with self._today.open("a") as page:
            page.write(f"{calls} {dollars}\n")
