"""Which dated prefixes cannot hold records of a window.

A stream names a prefix by when records arrived, in a time zone that the key does not state.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

_LAYOUTS = (
    re.compile(r"(?<![^/])year=(\d{4})/month=(\d\d?)/day=(\d\d?)/(?:hour=(\d\d?)/)?"),
    re.compile(r"(?<![^/])(?:dt|date|day)=(\d{4})-(\d\d)-(\d\d)/(?:hour=(\d\d?)/)?"),
    # Firehose appends this to the configured prefix, which need not end in a slash.
    re.compile(r"(?<!\d)(\d{4})/(\d\d)/(\d\d)/(\d\d)/"),
)
# A date in an export task's key is when the log stream began or the task ran, and says nothing of the records.
_EXPORTED = re.compile(r"/(\d{6}(\.gz)?|aws-logs-write-test)$")
_FURTHEST_WEST = timedelta(hours=12)
_FURTHEST_EAST = timedelta(hours=14)
_LONGEST_BUFFER = timedelta(minutes=15)


@dataclass
class ArrivalWindow:
    """Serves one listing, and notes the days that it turned away."""

    earliest: datetime | None = None
    latest: datetime | None = None
    skipped_days: set[date] = field(default_factory=set, init=False)

    def skips(self, key: str) -> bool:
        return self.resume_after(key) is not None

    def resume_after(self, key: str) -> str | None:
        """None if the key must be read, else a text that sorts after its whole unwanted year, month or day."""
        if not (self.earliest or self.latest) or _EXPORTED.search(key):
            return None
        if (found := next(filter(None, (layout.search(key) for layout in _LAYOUTS)), None)) is None:
            return None
        year, month, day, hour = (int(part or 0) for part in found.groups())
        try:
            start = datetime(year, month, day, hour, tzinfo=UTC)
            step = timedelta(hours=1) if found[4] else timedelta(days=1)
            midnight = start.replace(hour=0)
            first = midnight.replace(day=1)
            periods = [
                (first.replace(month=1), first.replace(year=year + 1, month=1), found.start(2)),
                (first, (first + timedelta(days=31)).replace(day=1), found.start(3)),
                (midnight, midnight + timedelta(days=1), found.start(4) if found[4] else None),
                (start, start + step, None),
            ]
            for begin, end, digits_at in periods:
                # Records may be filed one step late, as by a job that writes each day the day before.
                too_late = self.latest and begin - step - _FURTHEST_EAST > self.latest
                too_early = self.earliest and end + _FURTHEST_WEST + _LONGEST_BUFFER <= self.earliest
                if too_late or too_early:
                    self.skipped_days.add(start.date())
                    return key if digits_at is None else f"{key[:digits_at]}:"  # A colon sorts just after the digits.
        except ValueError, OverflowError:
            pass  # The digits are no date.
        return None
