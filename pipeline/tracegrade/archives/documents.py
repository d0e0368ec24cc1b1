"""Split JSON that is too large to parse at once, or cut short, into smaller documents of the same shape.

`{"events": [a, b, c]}` becomes `{"events": [a, null]}` and `{"events": [b, c]}`. Readers of wrappers ignore the nulls.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import orjson
from numpy.typing import NDArray

from tracegrade.archives.limits import MAX_NESTING, MAX_RECORD_BYTES, MIB, NOT_TEXT, TOO_DEEP, TOO_LONG
from tracegrade.archives.streams import Chunks

CUT_SHORT = "the JSON is cut short or broken"
_WINDOW_BYTES = 2 * MAX_RECORD_BYTES
_FIRST_WINDOW_BYTES = 4 * MIB
_BLOCK_BYTES = MIB // 4
_EVEN_BITS = int.from_bytes(b"\x55" * (_BLOCK_BYTES + 1), "little")
# An object with one of these keys is a record or one row, and is never split.
_RECORD_KEYS = {
    "traceId", "trace_id", "spanId", "span_id", "spanID", "name", "attributes", "body", "tags", "timeUnixNano",
    "startTimeUnixNano", "message", "@message", "field",
}  # fmt: skip
# What OTLP states once for all the spans after it, and what a page says of itself.
_CONTEXT_KEYS = ("resource", "scope", "instrumentationLibrary", "nextToken", "NextToken", "statistics", "status")


class BrokenDocument(Exception):
    """The rest of a document cannot be read."""


@dataclass
class _Brackets:
    """The brackets outside strings, and how many are open after each."""

    at: NDArray[np.int32]
    depth: NDArray[np.int32]
    opens: NDArray[np.bool_]

    def open_after(self, last: int) -> list[int]:
        """Where the brackets that are still open after bracket number `last` stand, outermost first."""
        depth = self.depth[: last + 1]
        stays_open = self.opens[: last + 1] & (depth == np.minimum.accumulate(depth[::-1])[::-1])
        return list(self.at[: last + 1][stays_open].tolist())


def _brackets(text: bytes) -> _Brackets:
    """Find strings with one bit per byte, as simdjson does, so that no Python runs per token."""
    data = np.frombuffer(text, np.uint8)
    places = [np.empty(0, np.int32)]
    first_is_escaped = in_string = 0
    for start in range(0, len(data), _BLOCK_BYTES):
        block = data[start : start + _BLOCK_BYTES]
        size = len(block)
        slashes = int.from_bytes(np.packbits(block == ord("\\"), bitorder="little").tobytes(), "little")
        slashes ^= slashes & first_is_escaped
        # Adding a run's first bit carries past its end, which tells the runs that start on odd bits from the others.
        follows = slashes << 1 | first_is_escaped
        odd_starts = slashes ^ (slashes & (_EVEN_BITS | follows))
        escaped = (_EVEN_BITS ^ ((odd_starts + slashes) << 1)) & follows
        first_is_escaped = escaped >> size & 1
        words = size // 64 + 1
        quotes = np.zeros(words, "<u8")
        packed = np.packbits(block == ord('"'), bitorder="little")
        quotes.view(np.uint8)[: len(packed)] = packed
        quotes &= ~np.frombuffer(escaped.to_bytes(8 * words, "little"), "<u8")
        for shift in (1, 2, 4, 8, 16, 32):
            quotes ^= quotes << np.uint64(shift)
        parity = np.bitwise_xor.accumulate(quotes >> np.uint64(63)) ^ np.uint64(in_string)
        quotes ^= -(parity ^ (quotes >> np.uint64(63)))
        in_string = int(parity[-1])
        folded = block | 0x20  # Square brackets become curly.
        is_bracket = (folded == ord("{")) | (folded == ord("}"))
        is_bracket &= np.unpackbits((~quotes).view(np.uint8), count=size, bitorder="little").view(np.bool_)
        places.append(np.flatnonzero(is_bracket).astype(np.int32) + start)
    at = np.concatenate(places)
    opens = (data[at] | 0x20) == ord("{")
    return _Brackets(at, np.cumsum(opens.view(np.int8) * 2 - 1, dtype=np.int32), opens)


def is_too_deep(text: bytes) -> bool:
    return bool(_brackets(text).depth.max(initial=0) > MAX_NESTING)


def split_documents(chunks: Chunks) -> Iterator[bytes]:
    """Whole JSON values, and any text between them. Raises BrokenDocument after yielding all that is readable."""
    text, window = b"", _FIRST_WINDOW_BYTES
    while True:
        parts, size = [text], len(text)
        while size < window and (chunk := next(chunks, None)) is not None:
            parts.append(chunk)
            size += len(chunk)
        text, is_last = b"".join(parts), size < window
        del parts
        brackets = _brackets(text)
        fault = None
        if len(wrong := np.flatnonzero((brackets.depth < 0) | (brackets.depth > MAX_NESTING))):
            fault = TOO_DEEP if brackets.depth[wrong[0]] > 0 else CUT_SHORT
            brackets = _Brackets(brackets.at[: wrong[0]], brackets.depth[: wrong[0]], brackets.opens[: wrong[0]])
        done = 0
        starts = brackets.at[brackets.opens & (brackets.depth == 1)].tolist()
        for start, end in zip(starts, brackets.at[brackets.depth == 0].tolist(), strict=False):
            if between := text[done:start].strip(b", \t\r\n"):
                yield between
            yield text[start : (done := end + 1)]
        if fault or is_last:
            if len(brackets.at) and brackets.depth[-1]:
                yield from _readable_part(text, brackets)
                raise BrokenDocument(fault or CUT_SHORT)
            if fault:
                raise BrokenDocument(fault)
            if rest := text[done:].strip():
                yield rest
            return
        if done:
            text = text[done:]
        elif halves := _halves(text, brackets, may_part_context=window == _WINDOW_BYTES):
            yield halves[0]
            text, window = halves[1], _FIRST_WINDOW_BYTES + len(halves[1])
            window = min(window, _WINDOW_BYTES)
        elif window < _WINDOW_BYTES:
            window = _WINDOW_BYTES
        else:
            yield from _readable_part(text, brackets)
            raise BrokenDocument(TOO_LONG)


def readable_parts(text: str) -> tuple[list[str], str | None]:
    """What can be read of text that is not one JSON value, and why the rest cannot, if there is a rest."""
    parts, cause = _until_fault(text.encode())
    if parts == [text.strip()]:  # Its brackets match, so the fault is between them.
        end = 0
        try:
            orjson.loads(text)
        except orjson.JSONDecodeError as error:
            end = error.pos
        return _until_fault(text[:end].encode())[0], NOT_TEXT if text[end : end + 1] == "\0" else CUT_SHORT
    return parts, cause


def _until_fault(text: bytes) -> tuple[list[str], str | None]:
    parts = []
    try:
        for part in split_documents(iter([text])):
            parts.append(part.decode())
    except BrokenDocument as error:
        return parts, str(error)
    return parts, None


def _members(text: bytes, start: int, child: int) -> dict[str, object] | None:
    """An open object's members up to its open child, which is last. None if it is a record, or no JSON."""
    with suppress(orjson.JSONDecodeError):
        members: dict[str, object] = orjson.loads(text[start:child] + b"null}")
        if _RECORD_KEYS.isdisjoint(members):
            return members
    return None


def _closers(text: bytes, stack: list[int]) -> bytes:
    return bytes(text[at] + 2 for at in reversed(stack))  # In ASCII each closing bracket is two after its opening one.


def _halves(text: bytes, brackets: _Brackets, *, may_part_context: bool) -> tuple[bytes, bytes] | None:
    """Part one open document before its outermost open value that starts in the second half of the text."""
    if not brackets.opens.any():
        return None
    stack = brackets.open_after(int(np.flatnonzero(brackets.opens)[-1]))
    opening = b""
    for level, (start, child) in enumerate(pairwise(stack), 1):
        if text[start] == ord("["):
            opening += b"["
        elif (members := _members(text, start, child)) is None:
            return None
        else:
            key = next(reversed(members))
            # Jaeger and Tempo state a service or scope after the spans, so keep those together if they can fit.
            lacks_context = key == "spans" and level > 1 and "scope" not in members
            if lacks_context and (not may_part_context or "traceID" in members):
                return None
            kept = {name: members[name] for name in _CONTEXT_KEYS if name in members and name != key}
            opening += orjson.dumps(kept | {key: None}).removesuffix(b"null}")
        if child > len(text) // 2 > len(opening):
            return text[stack[0] : child] + b"null" + _closers(text, stack[:level]), opening + text[child:]
    return None


def _readable_part(text: bytes, brackets: _Brackets) -> Iterator[bytes]:
    """The open document up to its last whole record."""
    if not len(brackets.at):
        return
    stack, end = brackets.open_after(len(brackets.at) - 1), int(brackets.at[-1]) + 1
    for level, start in enumerate(stack):
        if text[start] == ord("{") and (level + 1 == len(stack) or _members(text, start, stack[level + 1]) is None):
            is_wrapper = False
            with suppress(orjson.JSONDecodeError):
                members = orjson.loads(text[start:end] + b"}")
                is_wrapper = _RECORD_KEYS.isdisjoint(members) and any(isinstance(v, list) for v in members.values())
            if not is_wrapper:
                if level:
                    yield text[stack[0] : start] + b"null" + _closers(text, stack[:level])
                return
    yield text[stack[0] : end] + _closers(text, stack)
