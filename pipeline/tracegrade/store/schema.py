"""The SQL files, and the public tables as `sql/tables/` describes them."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

SQL_FOLDER = Path(str(files("tracegrade.sql")))


@cache
def read_sql(name: str) -> str:
    """The text of `sql/<name>.sql`."""
    return (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8")


def literal(value: object) -> str:
    """Text, or a list of texts, as SQL: for the places where DuckDB takes no parameter."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return "null" if value is None else "'" + str(value).replace("'", "''") + "'"


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    description: str


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: tuple[Column, ...]

    @property
    def is_view(self) -> bool:
        """True if it is derived from data that runs share; otherwise each run stores its own rows."""
        return (SQL_FOLDER / "views" / f"{self.name}.sql").exists()

    @property
    def no_rows(self) -> str:
        """A query with the table's columns and no rows."""
        return f"""select {", ".join(f'null::{c.type} as "{c.name}"' for c in self.columns)} where false"""


@cache
def tables() -> dict[str, Table]:
    """Every public table, by name."""
    found = {}
    for path in sorted((SQL_FOLDER / "tables").glob("*.toml")):
        described = tomllib.loads(path.read_text(encoding="utf-8"))
        columns = {"run": ["varchar", "The run's name."]} | described["columns"]
        found[path.stem] = Table(
            path.stem, described["description"], tuple(Column(name, *rest) for name, rest in columns.items())
        )
    return found
