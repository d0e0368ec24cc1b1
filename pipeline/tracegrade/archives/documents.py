"""Split JSON that is too large to parse at once, or cut short, into smaller documents of the same shape.

`{"events": [a, b, c]}` becomes `{"events": [a, null]}` and `{"events": [b, c]}`. Readers of wrappers ignore the nulls.
"""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
import orjson
import polars as pl

from tracegrade.archives.brackets import Brackets, find_brackets
from tracegrade.archives.ledger import as_text, entries, marked
from tracegrade.archives.limits import CUT_SHORT, MAX_NESTING, MAX_RECORD_BYTES, MIB, NOT_TEXT, TOO_DEEP, TOO_LONG
from tracegrade.archives.streams import Chunks

_WINDOW_BYTES = 2 * MAX_RECORD_BYTES
_FIRST_WINDOW_BYTES = 4 * MIB
_SEPARATORS = b", \t\r\n"
# An object with one of these keys is a record or one row, and is never split.
_RECORD_KEYS = {
    "traceId", "trace_id", "spanId", "span_id", "spanID", "name", "attributes", "body", "tags", "timeUnixNano",
    "startTimeUnixNano", "message", "@message", "field",
}  # fmt: skip
# What OTLP states once for all the spans after it, and what a page says of itself.
_SCOPE, _RESOURCE = {"scope", "instrumentationscope", "instrumentationlibrary"}, {"resource"}
_CONTEXT_KEYS = _SCOPE | _RESOURCE | {"nexttoken", "statistics", "status"}
_RESOURCE_LISTS = ("resourcespans", "resourcelogs", "batches")
_CONTEXT_OF = {
    "spans": _SCOPE, "logrecords": _SCOPE, "scopespans": _RESOURCE, "scopelogs": _RESOURCE,
    "instrumentationlibraryspans": _RESOURCE, "instrumentationlibrarylogs": _RESOURCE,
}  # fmt: skip


class BrokenDocument(Exception):
    """The rest of a document cannot be read."""


def document_entries(file: int, chunks: Chunks, line: int | None = None) -> Iterator[pl.DataFrame]:
    """Documents numbered from 1, or all given the one `line` that holds them. Raises BrokenDocument at the end."""
    held: list[bytes] = []
    size = count = 0

    def frame() -> pl.DataFrame:
        texts = as_text(pl.Series(held, dtype=pl.Binary).to_arrow())
        if texts.has_nulls():
            texts = pl.Series(map(marked, held))
        found = entries(file, count - len(held) + 1, texts)
        return found.with_columns(position=pl.lit(line, pl.Int64)) if line else found

    try:
        for document in split_documents(chunks):
            if document != codecs.BOM_UTF8:
                held.append(document)
                count += 1
            if (size := size + len(document)) >= 2 * MIB:
                yield frame()
                held, size = [], 0
    except BrokenDocument:
        if held:
            yield frame()
        raise
    yield frame()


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
        brackets = find_brackets(text)
        fault = None
        if len(wrong := np.flatnonzero((brackets.depth < 0) | (brackets.depth > MAX_NESTING))):
            fault = TOO_DEEP if brackets.depth[wrong[0]] > 0 else CUT_SHORT
            brackets = brackets.first(int(wrong[0]))
        done = 0
        starts = brackets.at[brackets.opens & (brackets.depth == 1)].tolist()
        for start, end in zip(starts, brackets.at[brackets.depth == 0].tolist(), strict=False):
            if between := text[done:start].strip(_SEPARATORS):
                yield between
            yield text[start : (done := end + 1)]
        if fault or is_last:
            if len(brackets.at) and brackets.depth[-1]:
                yield from _readable_part(text, brackets)
                raise BrokenDocument(fault or CUT_SHORT)
            if fault:
                raise BrokenDocument(fault)
            if rest := text[done:].strip(_SEPARATORS):
                yield rest
            return
        if done:
            text = text[done:]
        elif halves := _halves(text, brackets, may_part_context=window == _WINDOW_BYTES):
            yield halves[0]
            text, window = halves[1], _FIRST_WINDOW_BYTES + len(halves[1])
            window = min(window, _WINDOW_BYTES)
        elif window < _WINDOW_BYTES:
            window = min(2 * window, _WINDOW_BYTES)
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


def _folded(key: str) -> str:
    return key.replace("_", "").lower()


def _closers(text: bytes, stack: list[int]) -> bytes:
    return bytes(text[at] + 2 for at in reversed(stack))  # In ASCII each closing bracket is two after its opening one.


def _halves(text: bytes, brackets: Brackets, *, may_part_context: bool) -> tuple[bytes, bytes] | None:
    """Part one open document before its outermost open value that starts in the second half of the text."""
    if not brackets.opens.any():
        return None
    stack = brackets.open_after(int(np.flatnonzero(brackets.opens)[-1]))
    opening, outer_key = b"", ""
    for level, (start, child) in enumerate(pairwise(stack), 1):
        if text[start] == ord("["):
            opening += b"["
        elif (members := _members(text, start, child)) is None:
            return None
        else:
            key = next(reversed(members))
            # A resource or scope may be stated after its records, so keep those together if they can fit.
            context = _CONTEXT_OF.get(_folded(key))
            if context and _folded(outer_key) in _RESOURCE_LISTS:  # Also where the level of scopes is left out.
                context = _RESOURCE if _RESOURCE.isdisjoint(map(_folded, members)) else context
            outer_key = key
            lacks_context = context and level > 1 and context.isdisjoint(map(_folded, members))
            if lacks_context and (not may_part_context or "traceID" in members):
                return None
            kept = {name: members[name] for name in members if _folded(name) in _CONTEXT_KEYS and name != key}
            opening += orjson.dumps(kept | {key: None}).removesuffix(b"null}")
        if child > len(text) // 2 > len(opening):
            return text[stack[0] : child] + b"null" + _closers(text, stack[:level]), opening + text[child:]
    return None


def _readable_part(text: bytes, brackets: Brackets) -> Iterator[bytes]:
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
