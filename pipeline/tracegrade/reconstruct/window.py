"""Which sessions a run keeps, and how much more it reads to see them whole."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from tracegrade.errors import UsageError
from tracegrade.settings.load import LoadSettings
from tracegrade.store.manifest import Manifest


@dataclass(frozen=True)
class Window:
    """Sessions that end in [since, until) are kept.

    Files are read if they arrived from `read_from` to `read_until`. Their traces count up to `trace_until`, so that a
    session which is seen to resume after a long pause is left whole for the next window.
    """

    since: datetime | None
    until: datetime | None
    read_from: datetime | None
    read_until: datetime | None
    trace_until: datetime | None

    def __str__(self) -> str:
        bounds = (("from", self.since), ("until", self.until))
        return " ".join(f"{word} {moment:%FT%TZ}" for word, moment in bounds if moment)

    def within(self, stored: Manifest) -> Window:
        """The part of this window that a stored run covers."""
        load = stored.settings.get("load", {})
        since, until = (load.get(bound) and datetime.fromisoformat(load[bound]) for bound in ("since", "until"))
        return replace(
            self,
            since=max(filter(None, [self.since, since]), default=None),
            until=min(filter(None, [self.until, until]), default=None),
        )


def window(load: LoadSettings) -> Window:
    """The window asked for, with `until` moved back if sessions that end before it may not have arrived yet."""
    if load.since and load.until and load.since >= load.until:
        raise UsageError(f"--since ({load.since:%FT%TZ}) must be earlier than --until ({load.until:%FT%TZ}).")
    settling = timedelta(minutes=load.idle_minutes + load.delivery_lag_minutes)
    lookback = timedelta(hours=load.lookback_hours)
    until = load.until and min(load.until, datetime.now(UTC).replace(microsecond=0) - settling)
    return Window(
        since=load.since,
        until=until,
        read_from=load.since and load.since - lookback,
        read_until=until and until + settling,
        trace_until=until and until + max(settling, lookback),
    )


def nanoseconds(moment: datetime | None) -> int | None:
    return None if moment is None else (moment - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1) * 1000
