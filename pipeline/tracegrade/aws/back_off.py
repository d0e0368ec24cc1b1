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

    @property
    def remaining(self) -> timedelta:
        return max(self.next_try - datetime.now(UTC), timedelta(0))

    def note_failure(self, reason: str) -> None:
        wait = min(self._interval * 2 ** min(self.failures, 20), LONGEST_WAIT) if self.failures else timedelta(0)
        self.failures, self.reason = self.failures + 1, mask_credentials(reason)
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
        self.skip_wait()
