"""Stretches of time, as CloudWatch counts it."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

Stretch = tuple[int, int]  # Milliseconds since 1970, half-open.


def gaps(wanted: Sequence[Stretch], held: Sequence[Stretch]) -> list[Stretch]:
    """The time that is wanted and not held, as the fewest stretches."""
    steps = [(start, 1, 0) for start, _ in wanted] + [(end, -1, 0) for _, end in wanted]
    steps += [(start, 0, 1) for start, _ in held] + [(end, 0, -1) for _, end in held]
    found: list[Stretch] = []
    previous = wanting = holding = 0
    for moment, wants, holds in sorted(steps):
        if wanting and not holding and moment > previous:
            found.append((found.pop()[0] if found and found[-1][1] == previous else previous, moment))
        previous, wanting, holding = moment, wanting + wants, holding + holds
    return found


def milliseconds(moment: datetime) -> int:
    return max(0, (moment - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1))
