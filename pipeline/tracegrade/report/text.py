"""Text from traces made safe to show, and counts put in words."""

import re

from tracegrade.formatting import format_count

_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def terminal_safe(text: str) -> str:
    """Spell out the characters that could steer a terminal or reorder a line. Tabs and line breaks stay.

    What is left is also legal in XML.
    """
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def spreadsheet_safe(text: str) -> str:
    """Put a quote mark before text that a spreadsheet would run as a formula."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
    return f"'{text}" if is_formula else text


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters. The middle goes, because ids often differ only at the end."""
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 1]}…{text[len(text) - tail :]}"


def plural(count: int | None, noun: str) -> str:
    """A count with its regular noun: `1 session`, `1,200 sessions`."""
    return f"{format_count(count)} {noun}{'' if count == 1 else 's'}"
