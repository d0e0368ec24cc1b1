"""What a step needs wherever it runs: a folder to work in, a database, and a way to hand in its result."""

import errno
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from tempfile import mkdtemp

import duckdb

from tracegrade.errors import UsageError
from tracegrade.reconstruct.versions import code_version
from tracegrade.store.database import Database, Macros
from tracegrade.store.files import flush
from tracegrade.store.resources import open_duckdb

_opening = threading.Lock()


@dataclass(frozen=True)
class Workplace:
    store: Path
    scratch: Path
    memory: int  # For each worker.
    workers_per_process: int
    code: str = field(default_factory=code_version)

    @contextmanager
    def opened(self, tasks: int) -> Iterator[tuple[Path, Database]]:
        """A new folder and catalog for each try, so that a step can be run again after its worker died.

        `tasks` is how many the step has in all. If they are fewer than the workers, DuckDB uses the spare cores.
        """
        if self.code != code_version():
            raise UsageError("a worker has other versions of tracegrade or DuckDB. Install the same on every node.")
        folder = Path(mkdtemp(dir=self.scratch))
        with _opening:
            cursor = _duckdb(self).cursor()
            cursor.execute(f"set threads = {max(1, self.workers_per_process - tasks + 1)}")
        with Database(cursor, Macros()) as db:
            catalog = f"step_{secrets.token_hex(8)}"
            cursor.execute(f"attach ':memory:' as {catalog}; use {catalog}")
            yield folder, db
            cursor.execute(f"use memory; detach {catalog}")
        shutil.rmtree(folder)

    def close(self) -> None:
        """Give back the steps' memory."""
        _duckdb.cache_clear()


@lru_cache(maxsize=1)
def _duckdb(workplace: Workplace) -> duckdb.DuckDBPyConnection:
    """One for all the steps of a process. Several would keep giving back memory that the others must fault in again."""
    memory = workplace.memory * workplace.workers_per_process
    return open_duckdb(Path(mkdtemp(dir=workplace.scratch)), memory, threads=1)


def hand_in(finished: Path, destination: Path) -> None:
    """Make a folder appear whole. A name stands for its content, so whoever gets there first wins."""
    flush(*finished.iterdir(), finished)
    try:
        finished.rename(destination)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
