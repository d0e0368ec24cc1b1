"""Folders that hold conversations, and that one process writes at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracegrade.errors import UsageError
from tracegrade.store.files import is_locked, locked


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
def held_alone(lock: Path, refusal: str) -> Iterator[None]:
    if is_locked(lock):
        raise UsageError(refusal)
    with locked(lock, alone=True):
        yield
