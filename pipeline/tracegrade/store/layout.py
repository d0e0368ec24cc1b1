"""The store's folder: its runs, and how a new one appears whole or not at all."""

import os
import re
import secrets
import shutil
import time
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import gettempdir

from tracegrade.errors import TracegradeError, UsageError, suggestion
from tracegrade.settings import DEFAULT_STORE
from tracegrade.store.database import Catalog, Database
from tracegrade.store.files import flush, is_locked, locked
from tracegrade.store.manifest import FORMAT_VERSION, Manifest
from tracegrade.store.resources import open_duckdb, usable_memory
from tracegrade.store.schema import literal, tables

_RUN_NAME = re.compile(r"\w[\w.+@=-]*")
_LONGEST_NAME_BYTES = 100  # Two of them name a comparison's folder.
_STAMP = "%Y%m%dT%H%M%S%f"
_SPILL_KEPT = timedelta(days=1)


@dataclass(frozen=True)
class Run:
    """A stored run. It never changes."""

    store: Store
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def created_at(self) -> datetime:
        return datetime.fromisoformat(self.manifest.created_at)

    def connect(self) -> Database:
        return self.store.connect([self])


class Store:
    """Given a folder that holds other things, the store is the folder `.tracegrade` inside it."""

    def __init__(self, root: Path, memory: int | None = None) -> None:
        self.root, self.memory = root.absolute(), memory
        if self.root.exists() and not self.root.is_dir():
            raise UsageError(f"the store {root} is a file. Name a folder with --store.")
        # The format is written before all else, so this order is right even while another process makes the store.
        if self.root.exists() and {path.name for path in self.root.iterdir()} - {"format"} and self._format() is None:
            self.root /= DEFAULT_STORE
        if (found := self._format()) not in (None, FORMAT_VERSION):
            raise UsageError(
                f"the store {self.root} has format {found}, and this tracegrade reads format {FORMAT_VERSION}. "
                "Upgrade tracegrade, or name another store with --store."
            )

    def _format(self) -> int | None:
        try:
            return int((self.root / "format").read_bytes())
        except FileNotFoundError, IsADirectoryError, NotADirectoryError, ValueError:
            return None

    @property
    def exists(self) -> bool:
        return self._format() is not None

    def create(self) -> None:
        """Make the store, or whatever a copy of it lacks."""
        if not self.exists:
            try:
                self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise TracegradeError(
                    f"cannot make the store {self.root}: {error.strerror}. Name another folder with --store."
                ) from error
            if self.root.stat().st_uid == os.geteuid():
                self.root.chmod(0o700)
            (marker := self.root / "format").touch()
            with marker.open("r+") as file:  # Never emptied: another process may have written it just now.
                file.write(f"{FORMAT_VERSION}\n")
            flush(marker, self.root)
        if not (ignore := self.root / ".gitignore").exists() or not ignore.stat().st_size:
            ignore.write_text("*\n")
        # A folder that another user made for us, such as a mounted volume, cannot be made private. These can.
        for folder in ("staged", "built", "runs", "verdicts", "tmp"):
            (self.root / folder).mkdir(mode=0o700, exist_ok=True)

    def all_runs(self) -> list[Run]:
        """Oldest first, with those that were replaced."""
        found = []
        for folder in sorted(self.root.glob("runs/*/")):
            with suppress(FileNotFoundError):  # It was pruned just now.
                found.append(Run(self, folder, Manifest.read(folder)))
        return found

    def runs(self) -> list[Run]:
        """Oldest first. Of two runs with one name, the later replaced the earlier."""
        found = self.all_runs()
        latest = {run.name: run for run in found}
        return [run for run in found if latest[run.name] is run]

    def find(self, name: str) -> Run | None:
        return next((run for run in self.runs() if run.name == name), None)

    def run(self, name: str | None = None) -> Run:
        """The run of this name, or the latest."""
        return self.chosen([] if name is None else [name])[-1]

    def chosen(self, names: Sequence[str]) -> list[Run]:
        """The runs of these names, in that order, or else all. There is at least one."""
        runs = {run.name: run for run in self.runs()}
        if not runs:
            raise UsageError(f"the store {self.root} has no runs. Make one with: tracegrade run SOURCE")
        for name in names:
            if name not in runs:
                raise UsageError(f"no run is named {name!r}.{suggestion(name, runs)} List them with: tracegrade runs")
        return [runs[name] for name in dict.fromkeys(names or runs)]

    def connect(self, runs: Sequence[Run]) -> Database:
        for run in runs:
            if not run.folder.exists():  # Its tables would read as empty.
                raise UsageError(f"the run {run.name!r} has been removed from the store {self.root}.")
        catalog = Catalog(self.root, [(run.folder, run.manifest) for run in runs])
        return Database(open_duckdb(self.spill_folder(), usable_memory(self.memory)), catalog)

    def spill_folder(self) -> Path:
        """A new place for a query that outgrows memory. DuckDB makes it only then."""
        return self._spill_parent / f"spill-{secrets.token_hex(8)}"

    @cached_property
    def _spill_parent(self) -> Path:
        """From here on this object shares the query lock, which tells others that spill folders may be in use."""
        if not os.access(self.root / "tmp", os.W_OK):
            return Path(gettempdir())
        with suppress(OSError):  # A full disk must not stop a query.
            (held := ExitStack()).enter_context(locked(self.root / "query-lock", alone=False))
            weakref.finalize(self, held.close)
        return self.root / "tmp"

    def locked(self, *, alone: bool = False) -> AbstractContextManager[None]:
        """Writers share the lock; whatever removes data holds it alone."""
        return locked(self.root / "lock", alone=alone)

    @contextmanager
    def drafting(self, name: str, *, replace: bool = False, numbered: bool = False) -> Iterator[Draft]:
        """Work on a new run. Unless it is committed, nothing of it remains.

        If the name is taken, `replace` takes it over and `numbered` adds a number to it.
        """
        check_name(name)
        self.create()
        with self.locked(), ExitStack() as stack:
            with self._naming():
                self.clear_leftovers()
                name = self._free_name(name, replace, numbered)
                scratch = self.root / "tmp" / f"draft-{secrets.token_hex(8)}"
                scratch.mkdir()
                stack.enter_context(locked(scratch / "name", alone=True))
                stack.callback(shutil.rmtree, scratch, ignore_errors=True)
                (scratch / "name").write_text(name, encoding="utf-8")
            draft = Draft(self, name, scratch)
            with draft.ending, draft.db:
                yield draft

    def _naming(self) -> AbstractContextManager[None]:
        """Held for the moment in which a draft begins or is committed."""
        return locked(self.root / "naming-lock", alone=True)

    def clear_leftovers(self) -> None:
        """Remove what killed processes left in tmp/.

        Each live draft holds a lock. Queries share one, so while any is open, only a spill folder's age tells.
        """
        for folder in list(self.root.glob("tmp/*/")):
            with suppress(FileNotFoundError):
                if folder.name.startswith("spill-"):
                    age = timedelta(seconds=time.time() - folder.stat().st_mtime)
                    is_live = age < _SPILL_KEPT and is_locked(self.root / "query-lock")
                else:
                    is_live = is_locked(folder / "name")
                if not is_live:
                    shutil.rmtree(folder, ignore_errors=True)

    def _free_name(self, name: str, replace: bool, numbered: bool) -> str:
        names = [run.name for run in self.runs()]
        for path in self.root.glob("tmp/draft-*/name"):
            with suppress(FileNotFoundError):
                names.append(path.read_text(encoding="utf-8"))
        # Names become report folders, and some file systems ignore letter case.
        taken = {each.casefold(): each for each in names}
        if (other := taken.get(name.casefold())) is None or (replace and other == name):
            return name
        if numbered:
            return next(free for number in count(2) if (free := f"{name}-{number}").casefold() not in taken)
        remedy = ", or add --replace" if other == name else ": names must differ by more than letter case"
        raise UsageError(f"a run named {other!r} exists. Choose another --name{remedy}.")

    def _add(self, finished: Path) -> Path:
        """Folders are named so that they sort in the order of arrival, even if the clock was set back."""
        with self._naming():
            moments = [datetime.now(UTC).replace(tzinfo=None)]
            if stamps := [folder.name.partition("-")[0] for folder in self.root.glob("runs/*T*-*")]:
                moments.append(datetime.strptime(max(stamps), _STAMP) + timedelta(microseconds=1))
            folder = finished.rename(self.root / "runs" / f"{max(moments):{_STAMP}}-{secrets.token_hex(4)}")
        flush(folder.parent)
        return folder


def check_name(name: str) -> None:
    if not _RUN_NAME.fullmatch(name) or len(name.encode()) > _LONGEST_NAME_BYTES:
        raise UsageError(f"{name!r} cannot name a run. Use up to 100 letters, digits, dots, dashes or underscores.")
    if name == "previous":
        raise UsageError("'previous' cannot name a run, because --against gives it a meaning. Choose another --name.")


class Draft:
    """A run in the making. Its own tables can be written through `db`; `scratch` goes when it ends."""

    def __init__(self, store: Store, name: str, scratch: Path) -> None:
        self.store, self.scratch = store, scratch
        self.ending = ExitStack()  # What is closed along with the draft.
        self.manifest = Manifest(name, created_at=datetime.now(UTC).isoformat())
        self.db = Database(
            open_duckdb(self.scratch / "spill", usable_memory(store.memory)),
            Catalog(store.root, [(self.scratch, self.manifest)], drafting=True),
        )

    def commit(self) -> Run:
        folder = self.scratch / "run"
        folder.mkdir()
        described = asdict(self.manifest) | {"complete": self.manifest.complete}
        self.db.insert("runs", [{column.name: described[column.name] for column in tables()["runs"].columns[1:]}])
        written = self.db.connection.execute("select table_name from duckdb_tables() where not temporary").fetchall()

        def write(name: str) -> None:
            with self.db.connection.cursor() as cursor:
                options = "compression zstd, compression_level 1"
                cursor.execute(f"copy {name} to {literal(folder / f'{name}.parquet')} ({options})")

        with ThreadPoolExecutor(2) as pool:  # `scores` takes as long as all the rest.
            list(pool.map(write, sorted(tables().keys() & {name for (name,) in written})))
        self.manifest.write(folder)
        flush(*folder.iterdir(), folder)
        return Run(self.store, self.store._add(folder), self.manifest)
