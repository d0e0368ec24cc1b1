"""When a watch may next try a judge that has failed. It is kept on disk, so that it holds under cron too."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import orjson

from tracegrade.credentials import mask_credentials
from tracegrade.report.folders import replacing

LONGEST_WAIT = timedelta(hours=6)


class BackOff:
    """The first failure is tried again at the next interval. Each further one doubles the wait."""

    def __init__(self, path: Path, interval: timedelta) -> None:
        self._path, self._interval = path, interval
        saved = orjson.loads(path.read_bytes()) if path.exists() else {}
        self.failures: int = saved.get("failures", 0)
        self.reason: str = saved.get("reason", "")
        self.next_try = datetime.fromisoformat(saved["next_try"]) if saved else datetime.now(UTC)
        self.begin_try()

    @property
    def remaining(self) -> timedelta:
        return max(self.next_try - datetime.now(UTC), timedelta(0))

    def begin_try(self) -> None:
        self._earlier_failures = self.failures

    def note_failure(self, reason: str) -> None:
        """A try counts once, however often its window grows and fails again."""
        earlier = self._earlier_failures
        wait = min(self._interval * 2 ** min(earlier, 20), LONGEST_WAIT) if earlier else timedelta(0)
        self.failures, self.reason = earlier + 1, mask_credentials(reason)
        self.next_try = datetime.now(UTC) + wait
        with replacing(self._path) as file:
            file.write_bytes(
                orjson.dumps({"failures": self.failures, "reason": self.reason, "next_try": self.next_try})
            )

    def skip_wait(self) -> None:
        self.next_try = datetime.now(UTC)

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
        self.failures, self.reason = 0, ""
        self.begin_try()
        self.skip_wait()
