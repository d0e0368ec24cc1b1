"""DuckDB over some runs. Views are made when a query first names them, so a query pays only for what it reads."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import duckdb

from tracegrade.errors import UsageError
from tracegrade.store.manifest import Manifest
from tracegrade.store.schema import SQL_FOLDER, literal, read_sql, tables

if TYPE_CHECKING:
    import polars as pl

Parameters = Sequence[Any] | Mapping[str, Any] | None
_BUILT = ("span_roles", "span_logs", "turns", "model_calls", "tool_calls", "agents", "evaluation_results", "traces")
_MACROS = {path.stem for path in (SQL_FOLDER / "macros").glob("*.sql")}


def names_in(query: str) -> list[str]:
    """The words of a query, comments aside: whatever in it could name a table or a macro."""
    return list(dict.fromkeys(re.findall(r"\w+", re.sub(r"(?m)^\s*--.*", "", query).lower())))


class Catalog:
    """The statements that define each view and macro over some runs, each handed out once."""

    def __init__(self, root: Path, runs: Sequence[tuple[Path, Manifest]], *, drafting: bool = False) -> None:
        self._root, self._runs, self._drafting = root, runs, drafting
        self._defined: set[str] = set()

    def statements_for(self, names: Iterable[str]) -> list[str]:
        """What must run, in order, before a query can use these names."""
        statements = []
        for name in names:
            if name not in self._defined and (statement := self._definition(name)):
                self._defined.add(name)
                statements += [*self.statements_for(names_in(re.sub(r"'[^']*'", "", statement))), statement]
        return statements

    def _definition(self, name: str) -> str | None:
        if name in _MACROS:
            return read_sql(f"macros/{name}")
        if name == "staged_records":
            return f"create view staged_records as {self._staged_records()}"
        if name.startswith("built_") and (part := name.removeprefix("built_")) in _BUILT:
            keys = sorted({key for _, manifest in self._runs for key in manifest.slices})
            return f"create view {name} as {scan([self._root / 'built' / key / f'{part}.parquet' for key in keys])}"
        if (table := tables().get(name)) is None:
            return None
        if table.is_view:
            has_rows = any(manifest.slices for _, manifest in self._runs)
            return f"create view {name} as {read_sql(f'views/{name}') if has_rows else table.no_rows}"
        if self._drafting:
            columns = ", ".join(f'"{column.name}" {column.type}' for column in table.columns[1:])
            return f"create table {name} (run varchar default {literal(self._runs[0][1].name)}, {columns})"
        paths = [path for folder, _ in self._runs if (path := folder / f"{name}.parquet").exists()]
        return f"create view {name} as {scan(paths) if paths else table.no_rows}"

    def _staged_records(self) -> str:
        parts = []
        for batch in sorted({batch for _, manifest in self._runs for batch in manifest.batches}):
            if not (folder := self._root / "staged" / batch).exists():
                raise UsageError(
                    "`spans` and `messages` need the store's staged/ folder, and this copy lacks some of it. "
                    "Narrow the query with --run to a run loaded here, or load the archive again."
                )
            parts += sorted(folder.glob("records-*.parquet"))
        return scan(parts)


def scan(paths: Sequence[Path]) -> str:
    """A query for these Parquet files. Their names are not patterns, and their folders not partitions."""
    names = [re.sub(r"[*?[]", r"[\g<0>]", str(path)) for path in paths]
    return f"select * from read_parquet({literal(names)}, hive_partitioning = false)"


class Database:
    """A connection on which every public table and every macro can be named."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, catalog: Catalog) -> None:
        self.connection, self.catalog = connection, catalog

    def define(self, names: Iterable[str]) -> None:
        for statement in self.catalog.statements_for(names):
            self.connection.execute(statement)

    def execute(self, query: str, parameters: Parameters = None) -> duckdb.DuckDBPyConnection:
        self.define(names_in(query))
        return self.connection.execute(query, parameters)

    def rows(self, query: str, parameters: Parameters = None) -> list[dict[str, Any]]:
        result = self.execute(query, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def value(self, query: str, parameters: Parameters = None) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(query, parameters).fetchall()
        return rows[0][0] if rows else None

    def frame(self, query: str, parameters: Parameters = None) -> "pl.DataFrame":
        return self.execute(query, parameters).pl()

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add rows to one of a draft's tables. A key that a row lacks is NULL."""
        import orjson

        shape = orjson.dumps([{column.name: column.type for column in tables()[table].columns[1:]}]).decode()
        query = f"insert into {table} by name select unnest(from_json_strict(?, {literal(shape)}), max_depth := 2)"
        names = [column.name for column in tables()[table].columns[1:]]
        self.execute(query, [orjson.dumps([dict.fromkeys(names) | dict(row) for row in rows]).decode()])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
