"""Labels in a CSV file, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tracegrade.errors import UsageError

_LABEL_COLUMNS = ("label", "human_label", "value", "score")
_ID_COLUMNS = ("item", "span_id", "trace_id", "session_id")
_HEADER_WITHIN = 20


@dataclass(frozen=True)
class Label:
    row: int
    text: str
    evaluator: str
    ids: dict[str, str]


def read_labels(path: Path) -> list[Label]:
    """The rows that have a label."""
    try:
        # Only ids and labels are read, so a transcript that was saved in another encoding does no harm.
        text = path.read_bytes().decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"cannot read the labels in {path}: {error.strerror}.") from error
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for delimiter in ",;\t|":
        rows = enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True), 1)
        if header := _find_header(rows):
            return list(_labels(path, header, rows))
    raise UsageError(
        f"{path} has no header with a `label` column and one of {', '.join(_ID_COLUMNS)}. "
        'In a spreadsheet, save it as "CSV UTF-8".'
    )


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", re.sub("(?<=[a-z])I[dD]$", "_id", cell.strip())).casefold() for cell in cells]


def _find_header(rows: Iterator[tuple[int, list[str]]]) -> list[str] | None:
    for number, cells in rows:
        names = _names(cells)
        if set(names) & set(_LABEL_COLUMNS) and set(names) & set(_ID_COLUMNS):
            return names
        if number >= _HEADER_WITHIN:
            break
    return None


def _labels(path: Path, header: list[str], rows: Iterator[tuple[int, list[str]]]) -> Iterator[Label]:
    column = next(name for name in _LABEL_COLUMNS if name in header)
    if header.count(column) > 1:
        raise UsageError(f"{path} has two `{column}` columns. Keep one.")
    for number, cells in rows:
        row = dict(zip(header, (cell.strip() for cell in cells), strict=False))
        if not row.get(column) or _names(cells) == header:
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise UsageError(f"row {number} of {path} has more cells than the header. Put quotes around such as 0,5.")
        ids = {name: row[name].removeprefix("'") for name in _ID_COLUMNS if row.get(name)}
        if not ids:
            raise UsageError(
                f"row {number} of {path} has a label but no {' or '.join(set(header) & set(_ID_COLUMNS))}."
            )
        yield Label(number, row[column].removeprefix("'"), row.get("evaluator", ""), ids)
