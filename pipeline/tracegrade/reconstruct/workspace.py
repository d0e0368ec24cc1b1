"""What a step needs wherever it runs: a folder to work in, a database, and a way to hand in its result."""

import errno
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

from tracegrade.errors import UsageError
from tracegrade.reconstruct.versions import code_version
from tracegrade.store.database import Database, Macros
from tracegrade.store.files import flush
from tracegrade.store.resources import open_duckdb

# A worker keeps its DuckDB from step to step: closing one gives back memory that the next would have to fault in
# again. So steps make only temporary tables and views.
_worker = threading.local()


@dataclass(frozen=True)
class Workplace:
    store: Path
    scratch: Path
    memory: int
    code: str = field(default_factory=code_version)

    @contextmanager
    def opened(self, threads: int = 1) -> Iterator[tuple[Path, Database]]:
        """A new folder for each try, so that a step can be run again after its worker died."""
        if self.code != code_version():
            raise UsageError("a worker has other versions of tracegrade or DuckDB. Install the same on every node.")
        folder = Path(mkdtemp(dir=self.scratch))
        if getattr(_worker, "opened_for", None) != (self, threads):
            _worker.opened_for, _worker.macros = (self, threads), Macros()
            _worker.duckdb = open_duckdb(Path(mkdtemp(dir=self.scratch)), self.memory * threads, threads)
        with Database(_worker.duckdb.cursor(), _worker.macros) as db:
            yield folder, db
        shutil.rmtree(folder)


def hand_in(finished: Path, destination: Path) -> None:
    """Make a folder appear whole. A name stands for its content, so whoever gets there first wins."""
    flush(*finished.iterdir(), finished)
    try:
        finished.rename(destination)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
