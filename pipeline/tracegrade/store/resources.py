"""How much of the machine tracegrade may use."""

import os
from functools import cache
from pathlib import Path

import duckdb

DEFAULT_MEMORY = 1536 * 2**20
_LEAST_MEMORY_PER_WORKER = 256 * 2**20


def open_duckdb(spill_folder: Path, memory: int | None = None, threads: int | None = None) -> duckdb.DuckDBPyConnection:
    """An in-memory database that never downloads anything and spills to the folder given."""
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        # Every file is local and already in the system's cache.
        "async_threads": 0,
        "enable_external_file_cache": False,
        "temp_directory": str(spill_folder),
    }
    if memory:
        config["memory_limit"] = f"{memory}B"
    config["threads"] = threads or usable_cores()
    connection = duckdb.connect(config=config)
    connection.execute("set enable_progress_bar = false; set global parquet_metadata_cache = true")
    return connection


@cache
def _duckdb_defaults() -> tuple[int, int]:
    """Cores and bytes. DuckDB reads a container's limits, which `os.cpu_count` does not."""
    with duckdb.connect() as connection:
        query = "select current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))"
        ((cores, memory),) = connection.execute(query).fetchall()
    return cores, memory


def usable_cores() -> int:
    """Within a quota of time, which DuckDB heeds, and a set of allowed cores, which it does not."""
    return min(_duckdb_defaults()[0], os.process_cpu_count() or 1)


def usable_workers(memory: int) -> int:
    """One a core, as far as the memory goes: more would only make every step smaller and the whole slower."""
    return max(1, min(usable_cores(), memory // _LEAST_MEMORY_PER_WORKER))


def usable_memory(setting: int | None) -> int:
    return setting or min(DEFAULT_MEMORY, _duckdb_defaults()[1])
