"""A report's folder: it ignores itself in git, and each of its files is replaced whole."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tracegrade.errors import TracegradeError
from tracegrade.store.files import flush

# By name rather than `*`, because the folder may turn out to be one of the user's own.
_REPORTS = ("baseline.html", "baseline.md", "regression.html", "regression.md", "regression.json", "regression.xml")
PARTIAL = "*.tracegrade-partial"
_IGNORE_RULES = "".join(f"/{name}\n" for name in (*_REPORTS, PARTIAL, ".gitignore")).encode()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write. It takes the place of `path` only if the writing ends well."""
    partial = path.with_name(PARTIAL.replace("*", f".{secrets.token_hex(4)}"))
    try:
        yield partial
        flush(partial)
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_file(path: Path, content: bytes) -> None:
    try:
        _prepare(path.parent)
        with replacing(path) as partial:
            partial.write_bytes(content)
    except OSError as error:
        raise TracegradeError(
            f"cannot write {path}: {error.strerror}. Mend that, or name another folder with --reports."
        ) from error


def _prepare(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".gitignore").open("a+b") as file:
        file.seek(0)
        if _IGNORE_RULES not in (rules := file.read()):
            file.write(b"\n" * bool(rules) + _IGNORE_RULES)


def remove_reports(folder: Path) -> None:
    """Remove what tracegrade wrote in a report's folder, and the folder too if that empties it."""
    for pattern in (*_REPORTS, PARTIAL, "baseline.json"):
        for path in folder.glob(pattern):
            path.unlink()
    with suppress(OSError):
        if (folder / ".gitignore").read_bytes() == _IGNORE_RULES:
            (folder / ".gitignore").unlink()
        folder.rmdir()
