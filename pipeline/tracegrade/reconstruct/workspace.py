"""What a step needs wherever it runs: a folder to work in, a database, and a way to hand in its result."""

import errno
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from tempfile import mkdtemp

from tracegrade.errors import UsageError
from tracegrade.reconstruct.versions import code_version
from tracegrade.store.database import MACROS, Database, Macros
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
        """A new folder and connection for each try, so that a step can be run again after its worker died.

        `tasks` is how many the step has in all. If they are fewer than the workers, DuckDB uses the spare cores.
        """
        if self.code != code_version():
            raise UsageError("a worker has other versions of tracegrade or DuckDB. Install the same on every node.")
        folder = Path(mkdtemp(dir=self.scratch))
        with _opening:
            db = _shared_database(self).cursor()
            db.execute(f"set threads = {max(1, self.workers_per_process - tasks + 1)}")
        with db:
            yield folder, db
        shutil.rmtree(folder)

    def prepare(self) -> None:
        """Open the database now rather than in the first step."""
        with _opening:
            _shared_database(self)

    def close(self) -> None:
        """Give back the steps' memory."""
        _shared_database.cache_clear()


@lru_cache(maxsize=1)
def _shared_database(workplace: Workplace) -> Database:
    """One for all the steps of a process. Several would keep giving back memory that the others must fault in again."""
    memory = workplace.memory * workplace.workers_per_process
    db = Database(open_duckdb(Path(mkdtemp(dir=workplace.scratch)), memory, threads=1), Macros())
    db.define(sorted(MACROS))
    return db


def hand_in(finished: Path, destination: Path) -> None:
    """Make a folder appear whole. A name stands for its content, so whoever gets there first wins."""
    flush(*finished.iterdir(), finished)
    try:
        finished.rename(destination)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
