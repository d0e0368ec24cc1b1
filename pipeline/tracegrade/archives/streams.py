"""A file as chunks of bytes, with its layers of compression taken off."""

import codecs
import io
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice, takewhile
from typing import IO, Any

import pyarrow as pa
from isal import igzip_lib

from tracegrade.archives import s3
from tracegrade.archives.limits import FREE_INFLATED_BYTES, MAX_COMPRESSION_LAYERS, MAX_INFLATION, MIB, TOO_INFLATED
from tracegrade.archives.listing import unreadable
from tracegrade.archives.model import FileAccount, InputFile

Chunks = Iterator[bytes]
HEAD_BYTES = 4096
GZIP = b"\x1f\x8b"
ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # `pzstd` starts with a frame to skip.
# The collector's file exporter puts a four-byte length before each message in zstd, protobuf or JSON.
_FRAMED = re.compile(rb'(?s)[\0-\x07]...(?:\x28\xb5\x2f\xfd|\n[\x80-\xff]{0,4}[\0-\x7f][\n\x12]|\{"resource[SL])')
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
                with closing(_read(file.local_path)) as chunks:
                    yield chunks


def _read(path: str) -> Generator[bytes]:
    try:
        with io.FileIO(path) as file:
            yield from chunks_of(file)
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


class Inflater:
    """Takes the layers off one file's content. Damage ends the chunks early, and goes in the account."""

    def __init__(self, stored_size: int, account: FileAccount) -> None:
        self._account = account
        self._allowed = max(FREE_INFLATED_BYTES, MAX_INFLATION * stored_size)

    def content(self, chunks: Chunks) -> tuple[bytes, Chunks]:
        """The content's first bytes, and all its chunks."""
        for _ in range(MAX_COMPRESSION_LAYERS + 1):
            head, chunks = peek(chunks)
            if head.startswith(GZIP):
                chunks = self.bounded(_gunzip(chunks, self._account))
            elif head.startswith(ZSTD):
                chunks = self.bounded(_unzstd(chunks, self._account))
            elif _FRAMED.match(head):
                chunks = _unframe(chunks, self._account)
            elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                return peek(text.encode() for text in codecs.iterdecode(chunks, "utf-16", "replace"))
            else:
                return head, chunks
        self._account.damaged(f"it is compressed more than {MAX_COMPRESSION_LAYERS} times over")
        return b"", iter(())

    def admits(self, size: int) -> bool:
        """Whether the file may inflate by this much more."""
        self._allowed -= size
        if self._allowed < 0:
            self._account.damaged(TOO_INFLATED)
        return self._allowed >= 0

    def bounded(self, chunks: Chunks) -> Chunks:
        return takewhile(lambda chunk: self.admits(len(chunk)), chunks)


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
            except igzip_lib.IsalError:  # type: ignore[misc]  # Its stub is not a class.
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


def _unframe(chunks: Chunks, account: FileAccount) -> Chunks:
    """The messages end to end, which all three encodings allow."""
    stream = as_file(chunks)
    while header := stream.read(4):
        left = int.from_bytes(header, "big")
        while left and (chunk := stream.read(min(left, _CHUNK_BYTES))):
            left -= len(chunk)
            yield chunk
        if left or len(header) < 4:
            account.damaged("its last message is cut short")


def chunks_of(file: IO[bytes]) -> Chunks:
    while chunk := file.read(_CHUNK_BYTES):
        yield chunk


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
