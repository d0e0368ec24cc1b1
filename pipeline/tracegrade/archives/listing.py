"""From what the user typed to a list of files."""

import glob
import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import BinaryIO

from tracegrade.archives import s3
from tracegrade.archives.dated import ArrivalWindow
from tracegrade.archives.limits import MIB
from tracegrade.archives.model import InputFile
from tracegrade.errors import UsageError, suggestion
from tracegrade.paths import local_path

_OWN_FILES = {"references.json", "tracegrade.toml"}
_SOURCES = "Give a file, a folder, a quoted glob, s3://bucket/prefix/, or - for standard input."


@dataclass(frozen=True)
class Listing:
    files: list[InputFile]
    skipped_days: frozenset[date]  # Of the dated prefixes whose files were left out.


def list_files(
    sources: Sequence[str | os.PathLike[str]],
    *,
    scratch: Path,
    exclude: Sequence[Path] = (),
    earliest: datetime | None = None,
    latest: datetime | None = None,
) -> Listing:
    """Each file of the sources once, in order of path.

    Files under dated prefixes are left out if they cannot hold a record that arrived between `earliest` and `latest`.
    """
    window = ArrivalWindow(earliest, latest)
    excluded = {path.resolve() for path in exclude}
    found: dict[str, InputFile] = {}
    for source in dict.fromkeys(os.fspath(source) for source in sources):
        if source == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise UsageError("Nothing is piped to standard input. Try: cat spans.jsonl | tracegrade run -")
            files = [_spool("standard input", sys.stdin.buffer, scratch)]
        elif source.startswith(s3.SCHEME):
            files = list(s3.list_objects(source, window, is_passed_over))
        else:
            try:
                files = list(_local_files(source, scratch, excluded, window))
            except OSError as error:
                raise unreadable(error.filename or source, error) from error
        found |= {file.path: file for file in files}
    return Listing([found[path] for path in sorted(found)], frozenset(window.skipped_days))


def unreadable(path: str, error: OSError) -> UsageError:
    return UsageError(f"Cannot read {path}: {error.strerror}. Fix that, or name only the files that can be read.")


def is_passed_over(relative: str) -> bool:
    """Whether a path inside a source folder is hidden, or one of tracegrade's own files."""
    parts = relative.split("/")
    return parts[-1] in _OWN_FILES or any(part.startswith(".") for part in parts)


def _local_files(source: str, scratch: Path, excluded: set[Path], window: ArrivalWindow) -> Iterator[InputFile]:
    if not source:
        raise UsageError(f"A source is empty: is a shell variable unset? {_SOURCES}")
    named = local_path(source)
    if named.exists():
        paths = [named]
        if not named.is_dir() and not named.is_file():  # A pipe, as from the shell's <(command).
            with named.open("rb") as pipe:
                yield _spool(source, pipe, scratch)
            return
    else:
        matches = [Path(match) for match in glob.glob(str(named), recursive=True)]  # noqa: PTH207 - may be absolute.
        if not matches:
            with suppress(FileNotFoundError, NotADirectoryError):
                named.stat()  # `exists` hides other errors, such as a folder that may not be entered.
            raise _not_found(source, named)
        paths = [
            path
            for path in matches
            if not is_passed_over(path.name)
            and excluded.isdisjoint([path.resolve(), *path.resolve().parents])
            and not window.skips(path.as_posix())
        ]
    seen = set(excluded)
    for path in paths:
        if path.is_dir():
            yield from _walk(path.resolve(), seen, window)
        else:
            yield from _described(str(path.resolve()))


def _walk(folder: Path, seen: set[Path], window: ArrivalWindow) -> Iterator[InputFile]:
    seen.add(folder)
    for entry in list(os.scandir(folder)):
        if entry.is_dir():
            if not entry.name.startswith(".") and (inner := Path(entry.path).resolve()) not in seen:
                yield from _walk(inner, seen, window)
        elif not is_passed_over(entry.name) and not window.skips(entry.path.replace(os.sep, "/")):
            yield from _described(os.path.realpath(entry.path) if entry.is_symlink() else entry.path)


def _described(path: str) -> Iterator[InputFile]:
    status = os.stat(path)  # noqa: PTH116 - a Path for each of 100,000 files would double the time.
    if stat.S_ISREG(status.st_mode):
        identity = f"{path}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
        yield InputFile(path, status.st_size, identity)


def _spool(name: str, pipe: BinaryIO, scratch: Path) -> InputFile:
    scratch.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
        while chunk := pipe.read(MIB):
            digest.update(chunk)
            copy.write(chunk)
        return InputFile(name, copy.tell(), f"sha256:{digest.hexdigest()}", copy.name)


def _not_found(source: str, path: Path) -> UsageError:
    if "://" in source:
        return UsageError(f"Cannot read {source}: only s3:// addresses are fetched. {_SOURCES}")
    if glob.has_magic(source):
        return UsageError(f"No file matches {source}. Check the pattern; ** matches folders at any depth.")
    hint = suggestion(path.name, (near.name for near in path.parent.iterdir())) if path.parent.is_dir() else ""
    return UsageError(f"{source} does not exist.{hint} {_SOURCES}")
