"""Text as lines: export tasks, `aws logs tail`, JSON lines, and JSON objects end to end."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from tracegrade.archives.brackets import is_too_deep
from tracegrade.archives.documents import BrokenDocument, document_entries
from tracegrade.archives.indented import IndentedObjects
from tracegrade.archives.ledger import ENTRY, RECORD, Ledger, as_series, as_text, entries, marked
from tracegrade.archives.limits import (
    CUT_SHORT,
    FREE_LINES,
    MAX_RECORD_BYTES,
    MIB,
    MIN_LINE_BYTES,
    NOT_TEXT,
    TOO_DEEP,
    TOO_LONG,
)
from tracegrade.archives.line_buffer import LineBuffer
from tracegrade.archives.streams import Chunks

TIMESTAMP = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+(?:Z|[+-][0-9:]+)?"
START = rb"(?:\xef\xbb\xbf)?\s*"
OPENS_JSON = re.compile(START + rb"[{\[]")
# An export task writes the time before a message, and `aws logs tail` the stream's name too.
_PREFIX = rf"\x{{feff}}?(?:{TIMESTAMP} (?:[^ {{\[][^ ]* )?)?"
_BATCH_BYTES = 26 * MIB
_BATCH_LINES = 300_000
_SCAN_BYTES = MIB // 4
# In valid JSON a quote after these brackets would end a string, and no letter could follow it.
_SEAM = re.compile(rb'\}\{"[\w@]')
_STARTS_A_KEY = np.array([bool(_SEAM.match(b'}{"' + bytes([byte]))) for byte in range(256)])
_STARTS_JSON = re.compile(rb'[^{]{0,200}\{\s*"[\w@]+"')
_SAMPLE_STRIDE = 61


class LineReader:
    """Collects text from any number of files, and splits it into lines a batch at a time."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._held = LineBuffer(_BATCH_BYTES + MIB)
        self._files: list[tuple[int, int, bool]] = []  # File, where its text starts, whether objects may abut.
        self._unterminated: list[int] = []  # Where the lines end that had no line break of their own.
        self._lines_read = np.zeros(len(ledger.accounts), np.int64)
        self._indented = IndentedObjects(ledger)

    def read(self, file: int, chunks: Chunks, *, has_seams: bool) -> Iterator[pl.DataFrame]:
        tail: list[bytes] = []
        tail_size = size = line_count = 0
        while (chunk := next(chunks, None)) is not None:
            size += len(chunk)
            if line_count > max(FREE_LINES, size // MIN_LINE_BYTES):
                cause = f"it is millions of lines that average under {MIN_LINE_BYTES} bytes, so it is no log"
                self._ledger.accounts[file].damaged(cause)
                return
            end = chunk.rfind(b"\n") + 1
            is_cut = end > 0
            if not is_cut and has_seams:
                if tail and _SEAM.match(tail[-1][-1:] + chunk[:3]):  # As between two gzip members.
                    is_cut = True
                elif (seam := chunk.rfind(b'}{"')) >= 0 and _SEAM.match(chunk, seam):
                    is_cut, end = True, seam + 1
            if is_cut:
                line_count += self._add(file, [*tail, chunk[:end]], has_seams)
                tail, tail_size = [], 0
            if end < len(chunk):
                tail.append(chunk[end:])
            if (tail_size := tail_size + len(chunk) - end) > MAX_RECORD_BYTES:
                yield from self.flush()
                yield from self._long_line(file, tail, chunks)
                tail_size = 0
                if tail and b"\n" in tail[0]:
                    whole, _, tail[0] = tail[0].rpartition(b"\n")
                    self._add(file, [whole, b"\n"], has_seams)
            if self._held.size >= _BATCH_BYTES or len(self._held) >= _BATCH_LINES:
                yield from self.flush(is_last=False)
        if any(tail):
            self._add(file, [*tail, b"\n"], has_seams)
            self._unterminated.append(self._held.size)

    def _add(self, file: int, parts: list[bytes], has_seams: bool) -> int:
        """Returns about how many lines that added."""
        if not self._files or self._files[-1][0] != file:
            self._files.append((file, self._held.size, has_seams))
        before = len(self._held)
        for part in parts:
            self._held.add(part)
        return len(self._held) - before

    def _long_line(self, file: int, tail: list[bytes], chunks: Chunks) -> Iterator[pl.DataFrame]:
        """Read a line that is too long to hold as a document, leaving in `tail` what follows it."""

        def line() -> Chunks:
            while tail:
                yield tail.pop(0)
            for chunk in chunks:
                before, found, after = chunk.partition(b"\n")
                if found:
                    tail.append(after)
                yield before
                if found:
                    return

        self._lines_read[file] += 1
        position, account = int(self._lines_read[file]), self._ledger.accounts[file]
        head = b"".join(tail[:2])
        rest, was_read = line(), False
        try:
            if not OPENS_JSON.match(head):
                raise BrokenDocument(TOO_LONG)
            for frame in document_entries(file, rest, position):
                was_read = True
                yield frame
        except BrokenDocument as error:
            self._ledger.reject(entries(file, position, [marked(head)]), str(error))
            if was_read:
                account.damaged(str(error))
        for _ in rest:
            pass

    def flush(self, *, is_last: bool = True) -> Iterator[pl.DataFrame]:
        """The lines collected so far. Unless `is_last`, an indented object that is still open waits for its end."""
        lines = self._indented.joined(self._split() if self._held.size else pl.DataFrame(schema=ENTRY), is_last)
        if lines.height:
            yield lines

    def _split(self) -> pl.DataFrame:
        buffer, ends = self._held.take()
        data = np.frombuffer(buffer, np.uint8)
        files, starts, has_seams = (np.array(column) for column in zip(*self._files, strict=True))
        self._files = []

        if has_seams.any():
            seams = _seams(data)
            ends = np.union1d(ends, seams[has_seams[np.searchsorted(starts, seams, "right") - 1]])
        offsets = np.concatenate([[0], ends])
        if offsets[-1] < len(data):
            offsets = np.append(offsets, len(data))
        first_lines = np.searchsorted(offsets, starts)
        counts = np.diff(first_lines, append=len(offsets) - 1)
        positions = np.arange(1, len(offsets)) + np.repeat(self._lines_read[files] - first_lines, counts)
        self._lines_read[files] += counts

        texts = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), buffer])
        messages = _messages(as_text(texts), buffer, offsets)
        lines = pl.DataFrame(
            {"file": np.repeat(files, counts).astype(np.int32), "position": positions, "record": messages}
        )
        is_binary = messages.is_null().to_numpy()
        for row in (np.searchsorted(offsets, self._unterminated) - 1).tolist():
            self._ledger.add_open_end(file := lines[row, "file"], int(positions[row]))
            if is_binary[row] and _STARTS_JSON.match(texts[row].as_py()):  # It was cut inside a character.
                self._ledger.accounts[file].damaged(CUT_SHORT)
        self._unterminated = []
        if is_binary.any():
            readable = pl.Series(map(marked, texts.filter(is_binary).to_pylist()))
            self._ledger.reject(lines.filter(is_binary).with_columns(record=readable), NOT_TEXT)
        if deep := [
            row for row in _maybe_deep(data, offsets) if not is_binary[row] and is_too_deep(texts[row].as_py())
        ]:
            self._ledger.reject(lines[deep], TOO_DEEP)
            lines = lines.filter(~pl.int_range(pl.len()).is_in(deep))
        return lines.filter(RECORD != "")


def _messages(lines: pl.Series, buffer: pa.Buffer, offsets: NDArray[np.int64]) -> pl.Series:
    """The lines less their prefix and trailing space, as views of the buffer. Polars would copy them twice."""
    data = np.frombuffer(buffer, np.uint8)
    heads = lines.str.extract(rf"^{_PREFIX}(?:[{{\[]|\s*\n)", 0).str.len_bytes()
    starts = np.where(lines.is_null().to_numpy(), offsets[1:], offsets[:-1] + heads.fill_null(1).to_numpy() - 1)
    ends = offsets[1:].copy()
    for line_break in b"\n\r":
        ends -= (data[ends - 1] == line_break) & (ends > starts)
    bounds = np.column_stack([starts, ends]).ravel()
    with_gaps = pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, [None, pa.py_buffer(bounds), buffer])
    messages = as_series(with_gaps).gather_every(2)
    if (data[ends - 1] != ord("}")).any():
        messages = messages.str.strip_chars_end()
    return messages.scatter(lines.is_null().arg_true(), None) if lines.has_nulls() else messages


def _seams(data: NDArray[np.uint8]) -> NDArray[np.int64]:
    """The offsets between two objects that abut."""
    seams = []
    for start in range(0, len(data), _SCAN_BYTES):
        block = data[start : start + _SCAN_BYTES + 1]
        seams.append(np.flatnonzero((block[:-1] == ord("}")) & (block[1:] == ord("{"))) + (start + 1))
    found = np.concatenate(seams)
    found = found[found + 2 < len(data)]
    return np.extract((data[found + 1] == ord('"')) & _STARTS_A_KEY[data[found + 2]], found)


def _maybe_deep(data: NDArray[np.uint8], offsets: NDArray[np.int64]) -> list[int]:
    """The lines with a long run of brackets. Looking at one byte in sixty finds them at almost no cost."""
    sampled = data[::_SAMPLE_STRIDE] | 0x20
    run = (sampled == ord("{")) | (sampled == ord("}"))
    for step in (1, 2, 3):
        run = run[:-step] & run[step:]
    return sorted(set((np.searchsorted(offsets, np.flatnonzero(run) * _SAMPLE_STRIDE, "right") - 1).tolist()))
