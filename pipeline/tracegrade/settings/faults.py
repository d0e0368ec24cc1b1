"""Mistakes in settings, put so that their author can mend them."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tracegrade.errors import UsageError
from tracegrade.settings.section import QUOTE_DOTS, Section

Names = Mapping[tuple[str | int, ...], str]  # By section and key, the option that a value was given as.
_USUAL_FAULTS = {
    r"\x00": "The file is not UTF-8 text. Save it again as UTF-8.",
    r"[\u2018\u2019\u201c\u201d]": "Use straight quotes, not curly ones.",
    r"[\u00a0\u200b\u202f\u3000\ufeff]": "The line holds a non-breaking or invisible space. Type it again.",
    r'"[^"]*\\': "Write paths with /, or put text that has backslashes in 'single quotes'.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\d+,\d+\s*$": "Write numbers with a decimal point, and without commas.",
    r"=\s*(?!true|false)[A-Za-z./~]": "Put text in quotes.",
}


def validated[SectionT: Section](
    kind: type[SectionT], values: Mapping[str, Any], heading: str, folder: Path = Path(), names: Names | None = None
) -> SectionT:
    """Or a UsageError that lists the faults under `heading`. Paths are relative to `folder`."""
    try:
        return kind.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        raise UsageError(f"{heading}:\n{describe_faults(error, names)}") from error


def overridden[SectionT: Section](section: SectionT, **flags: object) -> SectionT:
    """The section, with the flags that were given laid over it."""
    given = {name: value for name, value in flags.items() if value is not None}
    return validated(type(section), section.model_dump() | given, "an option is wrong")


def faulty_line(text: str, error: tomllib.TOMLDecodeError) -> str:
    """The line that the error names, and the fix for what people and editors most often do to it."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    fixes = [fix for pattern, fix in _USUAL_FAULTS.items() if re.search(pattern, line)]
    return "\n  ".join(["", line.strip()[:200], *fixes[:1]])


def describe_faults(error: ValidationError, names: Names | None = None) -> str:
    """One indented line for each fault, with its place."""
    lines = []
    for fault in error.errors():
        place = fault["loc"]
        if names and place[:2] in names:
            place = (names[place[:2]], *place[2:])
        lines.append("  " + ": ".join(filter(None, [".".join(map(str, place)), _fault_text(fault)])))
    return "\n".join(lines)


def _fault_text(fault: Mapping[str, Any]) -> str:
    text: str = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "float_type" and isinstance(fault["input"], dict):
        return f"{text}.{QUOTE_DOTS}"
    if fault["type"] == "list_type" and isinstance(fault["input"], str):
        return f'{text}, such as ["a"] or ["a", "b"]'
    return "Input should be a table or an object" if fault["type"] == "model_type" else text
