"""DuckDB over some runs. Views are made when a query first names them, so a query pays only for what it reads."""

import glob
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import duckdb

from tracegrade.errors import UsageError
from tracegrade.store.manifest import Manifest
from tracegrade.store.schema import SQL_FOLDER, literal, read_sql, tables

Parameters = Sequence[Any] | Mapping[str, Any] | None
BUILT_PARTS = ("records", "traces", "model_calls", "tool_calls", "agents", "evaluation_results")
# So that a join holds its other side in memory, never these. DuckDB would guess from the first file, even a tiny one.
OVERSTATED_ROWS = {"records": 10**12, "fields": 10**7}
MACROS = {path.stem for path in (SQL_FOLDER / "macros").glob("*.sql")}
_COMMENT = re.compile(r"(?m)^\s*--.*")
_TABLE_OR_CALL = re.compile(r'\b(?:from|join|into|update|copy|table)\s+"?(\w+)|\b(\w+)\(')
_MISSING_TABLE = re.compile(r"Table with name \W?(\w+)\W? does not exist")
STAGED_IS_MISSING = (
    "spans, messages and records need the staged/ folder of the store, and this copy lacks some of it. "
    "Narrow the query with --run to a run loaded here, or load the archive again."
)


def names_in(query: str) -> list[str]:
    """The words of a query, comments aside: whatever in it could name a table or a macro."""
    return list(dict.fromkeys(re.findall(r"\w+", _COMMENT.sub("", query).lower())))


def _names_used(query: str) -> list[str]:
    """The words that stand where a table or macro does. Many columns are named like tables."""
    return list(dict.fromkeys(table or call for table, call in _TABLE_OR_CALL.findall(_COMMENT.sub("", query).lower())))


class Macros:
    """The statements that define each macro, each handed out once."""

    def __init__(self) -> None:
        self._defined: set[str] = set()
        self.defining = threading.Lock()  # To hold until the statements have run.

    def statements_for(self, names: Iterable[str]) -> list[str]:
        """What must run, in order, before a query can use these names."""
        statements = []
        for name in names:
            if name not in self._defined and (statement := self._definition(name)):
                self._defined.add(name)
                statements += [*self.statements_for(_names_used(statement)), statement]
        return statements

    def _definition(self, name: str) -> str | None:
        return read_sql(f"macros/{name}") if name in MACROS else None


class Catalog(Macros):
    """The macros, and the views over some runs."""

    def __init__(self, root: Path, runs: Sequence[tuple[Path, Manifest]], *, drafting: bool = False) -> None:
        super().__init__()
        self._root, self._runs, self._drafting = root, runs, drafting

    def _definition(self, name: str) -> str | None:
        if name == "staged_fields":
            return f"create view {name} as {self._staged('fields')}"
        if name == "staged_records":
            return f"{gathering_rows(False, 'global')}; create view {name} as {self._staged('records')}"
        if name == "run_records":
            return f"create view {name} as {read_sql(f'views/{name}')}"
        if name.startswith("built_") and (part := name.removeprefix("built_")) in BUILT_PARTS:
            keys = sorted({key for _, manifest in self._runs for key in manifest.slices})
            paths = [self._root / "built" / key / f"{part}.parquet" for key in keys]
            return f"create view {name} as {scan(paths)}" if paths else None
        if (table := tables().get(name)) is None:
            return super()._definition(name)
        if table.is_view:
            has_rows = any(manifest.slices for _, manifest in self._runs)
            return f"create view {name} as {read_sql(f'views/{name}') if has_rows else table.no_rows}"
        if self._drafting:
            columns = ", ".join(f'"{column.name}" {column.type}' for column in table.columns[1:])
            return f"create table {name} (run varchar default {literal(self._runs[0][1].name)}, {columns})"
        paths = [path for folder, _ in self._runs if (path := folder / f"{name}.parquet").exists()]
        return f"create view {name} as {scan(paths) if paths else table.no_rows}"

    @property
    def _batches(self) -> list[Path]:
        return sorted({self._root / "staged" / batch for _, manifest in self._runs for batch in manifest.batches})

    @property
    def has_staged(self) -> bool:
        return all(folder.exists() for folder in self._batches)

    def _staged(self, kind: str) -> str:
        if not self.has_staged:
            raise UsageError(STAGED_IS_MISSING)
        paths = [path for folder in self._batches for path in sorted(folder.glob(f"{kind}-*.parquet"))]
        return scan(paths, rows=OVERSTATED_ROWS[kind] if kind == "records" else None)


def scan(paths: Sequence[Path], *, rows: int | None = None) -> str:
    """A query for these Parquet files. Their names are not patterns, and their folders not partitions."""
    names = [glob.escape(str(path)) for path in paths]
    size = f", explicit_cardinality = {rows}" if rows else ""
    return f"select * from read_parquet({literal(names)}, hive_partitioning = false{size})"


def gathering_rows(is_allowed: bool, scope: str = "session") -> str:
    """A setting. Joins gather 2,048 rows before they pass any on, which is too many where the rows are raw records."""
    return f"set {scope} enable_caching_operators = {is_allowed}"


class ArrowRows:
    """A frame or a reader, for `register`. DuckDB reads a bare Arrow stream in place, and imports nothing for it."""

    def __init__(self, rows: Any) -> None:
        self.__arrow_c_stream__ = rows.__arrow_c_stream__


def _constant(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_constant, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {_constant(item)}" for key, item in value.items()) + "}"
    return str(value) if isinstance(value, int | float) else literal(value)


class Database:
    """A connection on which every public table and every macro can be named."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, catalog: Macros) -> None:
        self.connection, self.catalog = connection, catalog

    def define(self, names: Iterable[str]) -> None:
        with self.catalog.defining:
            if statements := self.catalog.statements_for(names):
                self.connection.execute("\n;".join(statements))

    def cursor(self) -> Database:
        """For another thread. It sees the same tables, but has its own temporary ones and variables."""
        return Database(self.connection.cursor(), self.catalog)

    def execute(self, query: str, parameters: Parameters = None) -> duckdb.DuckDBPyConnection:
        self.define(_names_used(query))
        tried: set[str] = set()
        while True:
            try:
                return self.connection.execute(query, parameters)
            except duckdb.CatalogException as error:
                # A table named in a rarer place, such as after a comma.
                if not (missing := set(_MISSING_TABLE.findall(str(error).replace('"', ""))) - tried):
                    raise
                tried |= missing
                self.define(missing)

    def set_variables(self, **values: object) -> None:
        """For `getvariable`, which works where parameters do not: in `copy`, views and several statements."""
        self.connection.execute(
            "; ".join(f"set variable {name} = {_constant(value)}" for name, value in values.items())
        )

    def rows(self, query: str, parameters: Parameters = None) -> list[dict[str, Any]]:
        result = self.execute(query, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def value(self, query: str, parameters: Parameters = None) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(query, parameters).fetchall()
        return rows[0][0] if rows else None

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add rows to one of a draft's tables. A key that a row lacks is NULL."""
        columns = {column.name: column.type for column in tables()[table].columns[1:]}
        self.define([table])
        self.connection.execute(f"insert into {table} by name {_select_rows(columns, rows)}")

    def create(self, table: str, columns: Mapping[str, str], rows: Sequence[Mapping[str, Any]]) -> None:
        """Make a temporary table, from its columns' types by name."""
        self.connection.execute(f"create or replace temp table {table} as {_select_rows(columns, rows)}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()


def _select_rows(columns: Mapping[str, str], rows: Sequence[Mapping[str, Any]]) -> str:
    import orjson

    values = orjson.dumps([{name: row.get(name) for name in columns} for row in rows]).decode()
    shape = orjson.dumps([dict(columns)]).decode()
    return f"select unnest(from_json_strict({literal(values)}, {literal(shape)}), max_depth := 2)"
