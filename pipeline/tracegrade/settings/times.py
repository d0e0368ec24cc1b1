"""Times as users type them."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator

_AGE = re.compile(r"(\d+(?:\.\d+)?)\s*([smhdw])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_moment(typed: str | date) -> datetime:
    """An ISO date or time (UTC unless it says otherwise), or an age such as `90m` or `7d`."""
    text = str(typed).strip()
    try:
        if age := _AGE.fullmatch(text):
            moment = datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: float(age[1])})
        else:
            moment = datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        raise ValueError(f"{text!r} is not a time. Use 2026-09-21, 2026-09-21T14:00Z or an age such as 24h.") from None
    if not 1970 <= moment.year < 2200:  # Telemetry counts nanoseconds from 1970 in 64 bits.
        raise ValueError(f"{text!r} is not between 1970 and 2199.")
    return moment


Moment = Annotated[datetime, BeforeValidator(parse_moment)]
