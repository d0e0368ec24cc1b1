"""The store's folder: its runs, and how a new one appears whole or not at all."""

import fcntl
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import gettempdir

from tracegrade.errors import UsageError, suggestion
from tracegrade.store.database import Catalog, Database
from tracegrade.store.manifest import FORMAT_VERSION, Manifest
from tracegrade.store.resources import open_duckdb, usable_memory
from tracegrade.store.schema import literal, tables

_RUN_NAME = re.compile(r"\w[\w.+@=-]{0,99}")


@dataclass(frozen=True)
class Run:
    """A stored run. It never changes."""

    store: "Store"
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.manifest.name

    def connect(self) -> Database:
        return self.store.connect([self])


class Store:
    def __init__(self, root: Path, memory: int | None = None) -> None:
        self.root, self.memory = root.absolute(), memory
        marker = self.root / "format"
        if marker.exists() and (found := marker.read_text().strip()) != str(FORMAT_VERSION):
            raise UsageError(
                f"the store {root} has format {found}, and this tracegrade reads format {FORMAT_VERSION}. "
                "Upgrade tracegrade, or name another store with --store."
            )

    def runs(self) -> list[Run]:
        """Oldest first. Of two runs with one name, the later replaced the earlier."""
        found = [Run(self, folder, Manifest.read(folder)) for folder in sorted(self.root.glob("runs/*"))]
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
        spill = (self.root / "tmp" if self.root.exists() else Path(gettempdir())) / secrets.token_hex(8)
        catalog = Catalog(self.root, [(run.folder, run.manifest) for run in runs])
        return Database(open_duckdb(spill, usable_memory(self.memory)), catalog)

    @contextmanager
    def locked(self, *, alone: bool = False, name: str = "lock") -> Iterator[None]:
        """Writers share the lock; whatever removes data holds it alone."""
        with (self.root / name).open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            yield

    @contextmanager
    def drafting(self, name: str, *, replace: bool = False) -> Iterator["Draft"]:
        """Work on a new run. Unless it is committed, nothing of it remains."""
        if not _RUN_NAME.fullmatch(name):
            raise UsageError(f"{name!r} cannot name a run. Use up to 100 letters, digits, dots, dashes or underscores.")
        self._create()
        self._refuse_taken(name, replace)
        with self.locked():
            draft = Draft(self, name, replace)
            try:
                with draft.db:
                    yield draft
            finally:
                shutil.rmtree(draft.scratch, ignore_errors=True)

    def _create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in ("staged", "built", "runs", "verdicts", "tmp"):
            (self.root / folder).mkdir(exist_ok=True)
        if not (self.root / "format").exists():
            (self.root / ".gitignore").write_text("*\n")
            (self.root / "format").write_text(f"{FORMAT_VERSION}\n")

    def _refuse_taken(self, name: str, replace: bool) -> None:
        if not replace and self.find(name):
            raise UsageError(f"a run named {name!r} exists. Choose another --name, or add --replace.")


class Draft:
    """A run in the making. Its own tables can be written through `db`; `scratch` goes when it ends."""

    def __init__(self, store: Store, name: str, replace: bool) -> None:
        self.store, self._replace = store, replace
        self.scratch = store.root / "tmp" / secrets.token_hex(8)
        self.scratch.mkdir()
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
        for name in tables().keys() & {name for (name,) in written}:
            self.db.execute(f"copy {name} to {literal(folder / f'{name}.parquet')} (compression zstd)")
        self.manifest.write(folder)
        with self.store.locked(alone=True, name="naming-lock"):
            self.store._refuse_taken(self.manifest.name, self._replace)
            stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(4)}"
            return Run(self.store, folder.rename(self.store.root / "runs" / stamp), self.manifest)
