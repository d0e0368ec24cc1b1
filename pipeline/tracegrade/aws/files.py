"""Files that must survive a kill."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracegrade.errors import UsageError
from tracegrade.store.files import flush, is_locked, locked


def make_private_folder(folder: Path) -> None:
    """A new folder for conversations is its owner's alone, and stays out of git."""
    if folder.is_dir():
        return
    try:
        folder.mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {folder}: {error.strerror}.") from error
    (folder / ".gitignore").write_text("*\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which takes the place of `path` only if the block ends well."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def held_alone(lock: Path, refusal: str) -> Iterator[None]:
    if is_locked(lock):
        raise UsageError(refusal)
    with locked(lock, alone=True):
        yield
