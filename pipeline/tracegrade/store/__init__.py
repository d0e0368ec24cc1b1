"""Immutable Parquet, read through DuckDB views."""

from tracegrade.store.database import Database
from tracegrade.store.layout import Draft, Run, Store
from tracegrade.store.manifest import Manifest
from tracegrade.store.schema import literal, read_sql, tables

__all__ = ["Database", "Draft", "Manifest", "Run", "Store", "literal", "read_sql", "tables"]
