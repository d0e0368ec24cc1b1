"""The members of zip and tar files. Firehose can write zip, and people pass exports around in both."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Self

from tracegrade.archives.limits import MIB
from tracegrade.archives.listing import is_passed_over
from tracegrade.archives.model import FileAccount
from tracegrade.archives.streams import Chunks, as_file, chunks_of

ZIP = b"PK\x03\x04"
TAR = re.compile(rb"(?s).{257}ustar[\0 ]")


@contextmanager
def seekable(chunks: Chunks) -> Iterator[IO[bytes]]:
    """Parquet and zip are read from their ends. A large one waits in a private file that has no name."""
    with SpooledTemporaryFile(16 * MIB) as copy:
        for chunk in chunks:
            copy.write(chunk)
        yield copy


def zip_members(chunks: Chunks, account: FileAccount) -> Iterator[Chunks]:
    faults = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)
    with seekable(chunks) as source, _as_damage("zip", faults, account), zipfile.ZipFile(source) as archive:
        for member in archive.infolist():
            if not is_passed_over(member.filename.removeprefix("./")):
                yield _guarded(chunks_of(archive.open(member)), "zip", faults, account)


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a missing or corrupt header for the archive's end."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise tarfile.ReadError(str(error)) from error


def tar_members(chunks: Chunks, account: FileAccount) -> Iterator[Chunks]:
    faults = (tarfile.TarError,)
    with (
        _as_damage("tar", faults, account),
        tarfile.open(fileobj=as_file(chunks), mode="r|", bufsize=MIB // 4, tarinfo=_StrictHeader) as archive,
    ):
        for member in archive:
            name = re.sub(r"^(\.\.?/)+", "", member.name)
            if member.isfile() and not is_passed_over(name) and (content := archive.extractfile(member)):
                yield _guarded(chunks_of(content), "tar", faults, account)
    for _ in chunks:  # A gzip around it states its checksum last.
        pass


def _guarded(chunks: Chunks, kind: str, faults: tuple[type[Exception], ...], account: FileAccount) -> Chunks:
    with _as_damage(kind, faults, account):
        yield from chunks


@contextmanager
def _as_damage(kind: str, faults: tuple[type[Exception], ...], account: FileAccount) -> Iterator[None]:
    try:
        yield
    except faults as error:
        account.damaged(f"the {kind} file cannot be read to its end ({error})")
