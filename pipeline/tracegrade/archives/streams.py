"""A file as chunks of bytes, with its layers of compression taken off."""

import codecs
import io
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import Any

import pyarrow as pa
from isal import igzip_lib

from tracegrade.archives import s3
from tracegrade.archives.limits import FREE_INFLATED_BYTES, MAX_COMPRESSION_LAYERS, MAX_INFLATION, MIB
from tracegrade.archives.listing import unreadable
from tracegrade.archives.model import FileAccount, InputFile

Chunks = Iterator[bytes]
HEAD_BYTES = 4096
GZIP = b"\x1f\x8b"
ZSTD = b"\x28\xb5\x2f\xfd"
_CHUNK_BYTES = MIB // 4
_INPUT_BYTES = MIB // 16


def stored_chunks(files: Sequence[InputFile]) -> Iterator[Chunks]:
    """Each file's bytes as stored. Taking the next file ends the one before."""
    with closing(s3.download([file for file in files if file.path.startswith(s3.SCHEME)])) as downloads:
        for file in files:
            if file.path.startswith(s3.SCHEME):
                parts = islice(downloads, len(s3.part_starts(file)))
                yield (part[at : at + _CHUNK_BYTES] for part in parts for at in range(0, len(part), _CHUNK_BYTES))
                for _ in parts:
                    pass
            else:
                with closing(_read(file.path)) as chunks:
                    yield chunks


def _read(path: str) -> Generator[bytes]:
    try:
        with io.FileIO(path) as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
    except OSError as error:
        raise unreadable(path, error) from error


def peek(chunks: Chunks, size: int = HEAD_BYTES) -> tuple[bytes, Chunks]:
    """The first `size` bytes, and the chunks from their start."""
    taken, length = [], 0
    while length < size and (chunk := next(chunks, None)) is not None:
        taken.append(chunk)
        length += len(chunk)
    first = b"".join(taken)
    return first[:size], chain([first], chunks)


def inflated(chunks: Chunks, stored_size: int, account: FileAccount) -> tuple[bytes, Chunks]:
    """The content's first bytes and all its chunks. Damage ends the chunks early, and goes in the account."""
    for _ in range(MAX_COMPRESSION_LAYERS + 1):
        head, chunks = peek(chunks)
        if head.startswith(GZIP):
            chunks = bounded(_gunzip(chunks, account), stored_size, account)
        elif head.startswith(ZSTD):
            chunks = bounded(_unzstd(chunks, account), stored_size, account)
        elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return peek(text.encode() for text in codecs.iterdecode(chunks, "utf-16", "replace"))
        else:
            return head, chunks
    account.damaged(f"it is compressed more than {MAX_COMPRESSION_LAYERS} times over")
    return b"", iter(())


def bounded(chunks: Chunks, stored_size: int, account: FileAccount) -> Chunks:
    allowed = max(FREE_INFLATED_BYTES, MAX_INFLATION * stored_size)
    for chunk in chunks:
        if (allowed := allowed - len(chunk)) < 0:
            account.damaged(f"it inflates past the limit of {MAX_INFLATION} times its size; if it is real, unpack it")
            return
        yield chunk


def _step(produced: int) -> int:
    """How much to inflate at once. A fault loses the step that it is in, so steps start small."""
    return min(_CHUNK_BYTES, max(HEAD_BYTES, produced // 8))


def _gunzip(chunks: Chunks, account: FileAccount) -> Chunks:
    inputs = (chunk[at : at + _INPUT_BYTES] for chunk in chunks for at in range(0, len(chunk), _INPUT_BYTES))
    produced, data = 0, b""
    while data or (data := next(inputs, b"")):
        if not (data := data.lstrip(b"\0\r\n")):  # Padding, or a delimiter that Firehose put between members.
            continue
        member = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)
        while not member.eof:
            is_starved = member.needs_input and not data and not (data := next(inputs, b""))
            try:
                chunk = member.decompress(data, _step(produced))
            except igzip_lib.IsalError:
                account.damaged(f"the gzip data is corrupt after {produced:,} inflated bytes")
                return
            if is_starved and not chunk and not member.eof:
                account.damaged(f"the gzip data is cut short after {produced:,} inflated bytes")
                return
            produced, data = produced + len(chunk), b""
            yield chunk
        data = member.unused_data


def _unzstd(chunks: Chunks, account: FileAccount) -> Chunks:
    stream = pa.CompressedInputStream(pa.PythonFile(as_file(chunks), mode="r"), "zstd")
    produced = 0
    try:
        while chunk := stream.read(_step(produced)):
            produced += len(chunk)
            yield chunk
    except OSError:
        account.damaged(f"the zstd data is cut short or corrupt after {produced:,} inflated bytes")


def as_file(chunks: Chunks) -> io.BufferedReader:
    return io.BufferedReader(_ChunkReader(chunks))


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Chunks) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(target), len(self._rest))
        target[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
