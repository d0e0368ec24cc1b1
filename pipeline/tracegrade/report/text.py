"""Text from traces made safe to show, and numbers made easy to read."""

import math
import re

MASK = "[masked]"
UNKNOWN = "unknown"

# Patterns are strings, so that `re` compiles each on first use and importing this module costs nothing.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u[0-9a-f]{4}))"
_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{1,50}-----|\Z)"
_AWS_KEY_ID = r"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16,}"
_BY_SHAPE = "|".join(
    [
        r"(?:ABSK|bedrock-api-key-|IQoJb3JpZ2lu|FwoGZXIvYXdz)[\w+/=]{20,}",  # Bedrock API keys, AWS session tokens
        r"sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}",  # OpenAI, Anthropic, Langfuse; Stripe
        r"(?:gh[pousr]|github_pat|hf|gsk|npm|lsv2_[a-z]{2})_(?=[a-z_]{0,99}[A-Z\d])\w{30,}",
        r"(?:glpat|xox[abeprs]|xapp|tvly|pplx|xai)-(?=[a-z-]{0,99}[A-Z\d])[\w-]{16,}",
        r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}",  # Google
        r"eyJ[\w-]{8,2000}+\.[\w-]{2,}+(?:\.[\w-]*+)*",  # JSON Web Tokens
        # An AWS secret key has no prefix: 40 characters of base64 in both cases, which no hex id or word is.
        r"(?<![/+])(?=[\w/+]{0,38}[a-z][A-Z\d])(?=[\w/+]{0,38}[A-Z]{2})[A-Za-z\d/+]{40}(?![\w/+=])",
    ]
)
_AFTER_A_SCHEME = (
    r"(?i)(bearer(?:\s|%20){1,4}(?=[a-z]{0,19}[\d_~+/=-]|[a-z]{1,19}\.\w|[a-z]{20})"
    r"|authorization\W{1,8}(?:bearer|basic|token|digest) )[\w.~+/=-]{6,}"
)
_IN_A_URL = r"(://[^\s/:@\"']{0,200}:)[^\s/\"']{1,200}(?=@)"
_AFTER_A_NAME = (
    r"(?i)((?:(?:api|access|secret|private|account|subscription)[ _-]?key|secret(?:_?string)?"
    r"|passw(?:or)?d|passphrase|token|credentials?|cookie|x-amz-signature|[?&](?:sig|key))"
    r"\\{0,7}[\"']?\s{0,4}(?:=>|[:=])\s{0,4}(?:SecretStr\()?)"
    r"(?:(\\{0,7}[\"'])(?:(?!\2)(?:\\.|[^\n]))++|(?!(?:null|none|true|false)\b|\[masked)[^\s\"',;&)}\]{\[\\]{4,})"
)
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def mask_credentials(text: str) -> str:
    """Replace keys, tokens and passwords with a marker. Mask before cutting: half a key is no longer recognised."""
    text = re.sub(_PRIVATE_KEY, MASK, text)
    text = re.sub(f"{_WORD_START}(?:{_BY_SHAPE})", MASK, text, flags=re.ASCII)
    text = re.sub(_AWS_KEY_ID, MASK, text)
    text = re.sub(_AFTER_A_SCHEME, rf"\1{MASK}", text)
    text = re.sub(_IN_A_URL, rf"\1{MASK}", text)
    return re.sub(_AFTER_A_NAME, rf"\1\2{MASK}", text)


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


def format_count(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}"


def plural(count: int | None, noun: str) -> str:
    """A count with its regular noun: `1 session`, `1,200 sessions`."""
    return f"{format_count(count)} {noun}{'' if count == 1 else 's'}"


def format_number(value: float | None) -> str:
    """About three significant digits, and never an exponent."""
    if value is None or not math.isfinite(value):
        return UNKNOWN
    if value == 0 or abs(value) >= 100:
        return f"{value + 0:,.0f}"
    return f"{value:.{min(2 - math.floor(math.log10(abs(value))), 9)}f}".rstrip("0").rstrip(".")


def format_score(value: float | None) -> str:
    """Three decimals, or more where rounding would make a score look perfect or nil."""
    if value is None or not math.isfinite(value) or abs(value) >= 100:
        return format_number(value)
    return _off_the_ends(value, 3, top=1)


def format_percent(share: float | None) -> str:
    """A share of 1. Only all is 100%, and only none is 0%."""
    return UNKNOWN if share is None else _off_the_ends(share * 100, 1, top=100).removesuffix(".0") + "%"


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
