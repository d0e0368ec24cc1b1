"""Numbers made easy to read, alike in a verdict's sentences, the terminal and the reports."""

import math
from collections.abc import Iterable

_NAMES_LISTED = 20

UNKNOWN = "unknown"


def format_count(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}"


def format_names(names: Iterable[str]) -> str:
    in_order = sorted(names)
    return ", ".join(in_order[:_NAMES_LISTED]) + " and others" * (len(in_order) > _NAMES_LISTED)


def format_number(value: float | None, digits: int = 3) -> str:
    """About that many significant digits, and never an exponent."""
    if value is None or not math.isfinite(value):
        return UNKNOWN
    if value == 0 or abs(value) >= 10 ** (digits - 1):
        return f"{value + 0:,.0f}"
    return f"{value:,.{min(digits - 1 - math.floor(math.log10(abs(value))), 9)}f}".rstrip("0").rstrip(".")


def format_score(value: float | None) -> str:
    """Three decimals, or more where rounding would make a score look perfect or nil."""
    if value is None or not math.isfinite(value) or abs(value) >= 100:
        return format_number(value)
    return _off_the_ends(value, 3, top=1)


def format_percent(share: float | None, decimals: int = 1) -> str:
    """A share of 1. Only all is 100%, and only none is 0%."""
    return UNKNOWN if share is None else _off_the_ends(share * 100, decimals, top=100).removesuffix(".0") + "%"


def _off_the_ends(value: float, decimals: int, top: float) -> str:
    value = round(value, 9) + 0.0  # Drops floating-point dust, and the sign of a zero.
    while value not in (0, top) and round(value, decimals) in (0, top):
        decimals += 1
    return f"{value:,.{decimals}f}"


def format_duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return UNKNOWN
    for unit, size, least in (("h", 3_600_000, 2), ("min", 60_000, 2), ("s", 1000, 1)):
        if abs(milliseconds) >= size * least:
            return f"{format_number(milliseconds / size)} {unit}"
    return f"{format_number(milliseconds)} ms"


def format_cost(dollars: float | None) -> str:
    if dollars is None:
        return UNKNOWN
    amount = f"{abs(dollars):,.2f}" if abs(dollars) >= 0.1 or dollars == 0 else format_number(abs(dollars))
    return f"{'-' if dollars < 0 else ''}${amount}"


def format_p_value(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def format_value(evaluator: str, value: float | None, *, signed: bool = False) -> str:
    """An evaluator's value in its own unit. `signed` is for a change."""
    text = _UNITS.get(evaluator, format_score)(value)
    return f"+{text}" if signed and value is not None and round(value, 9) > 0 else text


def format_interval(evaluator: str, low: float | None, high: float | None, *, signed: bool = False) -> str:
    if low is None or high is None:
        return UNKNOWN
    return f"{format_value(evaluator, low, signed=signed)} to {format_value(evaluator, high, signed=signed)}"


_UNITS = {
    "Check.Latency": format_duration,
    "Check.Cost": format_cost,
    "Check.Tokens": format_number,
    "Check.ModelCalls": format_number,
    "Check.ToolCalls": format_number,
}
