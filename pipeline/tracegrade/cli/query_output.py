"""A query's result as a table, JSON, CSV or Parquet. DuckDB turns values into text, and the rows stream."""

import csv
import json
import re
import shutil
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, TextIO

from duckdb import DuckDBPyConnection, DuckDBPyRelation, SQLExpression

from tracegrade.cli.exits import on_ctrl_c
from tracegrade.errors import UsageError
from tracegrade.report.text import shorten, spreadsheet_safe, terminal_safe
from tracegrade.store import Run, Store
from tracegrade.store.database import names_in
from tracegrade.store.querying import answered, query_text

TABLE_ROWS, TABLE_CELL = 500, 300
_PARQUET_ROWS = 4096  # A row group is held in memory, and one row can hold a whole conversation.
_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")
_STRING_OR_NOT_FINITE = re.compile(r'("(?:[^"\\]|\\.)*+")|-?Infinity|-?NaN')
_STEERS_A_TERMINAL = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def print_answer(store: Store, runs: Sequence[Run], query: str, format: str) -> None:
    if format == "parquet" and sys.stdout.isatty():
        raise UsageError("Parquet is not for a terminal. Send it to a file: > result.parquet")
    # DuckDB cannot always be interrupted, and a query has nothing to clean up.
    with on_ctrl_c(signal.SIG_DFL), answered(store, runs, query) as (connection, result):
        if result is None:
            return
        if format == "table":
            _print_rows(result, runs[-1] if runs and "latest" in names_in(query_text(query)) else None)
        elif format == "parquet":
            _write_parquet(result, sys.stdout.buffer, store.spill_folder().parent)
        else:
            (_write_json if format == "json" else _write_csv)(connection, result, sys.stdout)


def _print_rows(result: DuckDBPyRelation, latest: Run | None) -> None:
    from tracegrade.cli.console import note, print_records, print_table, suits_a_table, text

    rows = _as_text(result).limit(TABLE_ROWS + 1).fetchall()
    is_cut = len(rows) > 1 and any(len(cell or "") > TABLE_CELL for row in rows[:TABLE_ROWS] for cell in row)
    cells = [
        [text("NULL", "dim") if cell is None else text(shorten(cell, TABLE_CELL) if is_cut else cell) for cell in row]
        for row in rows[:TABLE_ROWS]
    ]
    if suits_a_table(result.columns):
        numbers = [name for name, is_number in zip(result.columns, _numbers(result), strict=True) if is_number]
        print_table(result.columns, cells, right=numbers)
    else:
        print_records(result.columns, cells)
    if not rows:
        note(f"No rows. The newest run, which `latest` holds, is {latest.name}." if latest else "No rows.")
    elif len(rows) > TABLE_ROWS:
        note(f"Only the first {TABLE_ROWS} rows are shown. --format json, csv or parquet gives them all.")
    elif is_cut:
        note("Long values are shortened. --format json, csv or parquet gives them whole.")


def _write_json(connection: DuckDBPyConnection, result: DuckDBPyRelation, file: TextIO) -> None:
    """An array of objects, one a line. JSON has no NaN or infinity, so those are null."""
    keys = [json.dumps(name, ensure_ascii=False) for name in _distinct(result.columns)]
    members = ", ".join(
        f"""'{"{" if place == 1 else ", "}{key.replace("'", "''")}: ', coalesce(to_json(#{place})::varchar, 'null')"""
        for place, key in enumerate(keys, 1)
    )
    lead = "[\n"
    for rows in _batches(connection, result.project(f"concat({members}, '}}')")):
        lines = ",\n".join(line for (line,) in rows)
        if "NaN" in lines or "Infinity" in lines:
            lines = _STRING_OR_NOT_FINITE.sub(lambda found: found[1] or "null", lines)
        file.write(lead + _STEERS_A_TERMINAL.sub(lambda found: f"\\u{ord(found[0]):04x}", lines))
        lead = ",\n"
    file.write("[]\n" if lead == "[\n" else "\n]\n")


def _write_csv(connection: DuckDBPyConnection, result: DuckDBPyRelation, file: TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets a quote mark in front."""
    safe = (lambda cell: terminal_safe(spreadsheet_safe(cell))) if file.isatty() else spreadsheet_safe
    numbers, writer = _numbers(result), csv.writer(file, lineterminator="\n")
    writer.writerow(map(safe, _distinct(result.columns)))
    for rows in _batches(connection, _as_text(result)):
        writer.writerows(
            [cell if is_number or not cell else safe(cell) for cell, is_number in zip(row, numbers, strict=True)]
            for row in rows
        )


def _write_parquet(result: DuckDBPyRelation, file: BinaryIO, scratch: Path) -> None:
    # Parquet has no 128-bit integer, which is what `sum` gives, and DuckDB would write a double.
    columns = [
        SQLExpression(f"#{place}::decimal(38, 0)" if "hugeint" in kind.id else f"#{place}").alias(name)
        for place, (name, kind) in enumerate(zip(_distinct(result.columns), result.types, strict=True), 1)
    ]
    with TemporaryDirectory(prefix="spill-", dir=scratch) as folder:
        path = Path(folder, "result.parquet")
        result.project(*columns).to_parquet(str(path), compression="zstd", row_group_size=_PARQUET_ROWS)
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)


def _numbers(result: DuckDBPyRelation) -> list[bool]:
    return [bool(_NUMBER.fullmatch(str(kind))) for kind in result.types]


def _as_text(result: DuckDBPyRelation) -> DuckDBPyRelation:
    """Lists and structs become JSON."""
    return result.project(
        ", ".join(
            f"to_json(#{place})::varchar" if kind.id in ("list", "array", "struct", "map") else f"#{place}::varchar"
            for place, kind in enumerate(result.types, 1)
        )
    )


def _batches(connection: DuckDBPyConnection, result: DuckDBPyRelation) -> Iterator[list[tuple[Any, ...]]]:
    """Only a connection streams. A relation's own `iter_rows` reads the whole result first."""
    connection.execute(result.sql_query())
    while rows := connection.fetchmany(512):
        yield rows


def _distinct(names: Sequence[str]) -> list[str]:
    """A join can give two columns one name, and the second must not hide the first."""
    found: list[str] = []
    for name in names:
        unused, copies = name, 0
        while unused in found or (copies and unused in names):
            copies += 1
            unused = f"{name}_{copies}"
        found.append(unused)
    return found
