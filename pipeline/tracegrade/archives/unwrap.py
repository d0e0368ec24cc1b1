"""Every container becomes the same stream of records. Containers are told apart by content, never by name."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing

import polars as pl

from tracegrade.archives.documents import BrokenDocument
from tracegrade.archives.ledger import Ledger, gathered
from tracegrade.archives.limits import MIB
from tracegrade.archives.lines import TIMESTAMP, LineReader, document_entries
from tracegrade.archives.model import FileAccount, InputFile
from tracegrade.archives.queries import Queries
from tracegrade.archives.streams import inflated, stored_chunks
from tracegrade.archives.wrappers import Wrappers

_FRAME_BYTES = 32 * MIB
_ENTRY_BYTES = 4 * MIB
_START = rb"(?:\xef\xbb\xbf)?\s*"
# The first line leaves a bracket open, and the next goes on inside it.
_INDENTED = re.compile(_START + rb'(?:\[[^\n]*(?<=[\[{,\r])\n\s*[\[{"]|\{[^\n]*\n(?:[ \t]+[\[{"]|")|\{[^\n]*\[\r?\n)')
_EXPORTED = re.compile(_START + rb"[0-9-]{10}T[0-9:]{8}\.[0-9]{3}Z ")
_TAILED = re.compile(rb"(?m)^" + TIMESTAMP.encode() + b" ")


def unwrap(files: Sequence[InputFile], accounts: Sequence[FileAccount]) -> Iterator[pl.DataFrame]:
    """The files' records as JSON text in CloudWatch's form, in frames of `file`, `position` and `record`.

    `file` is an index into `files`. `position` is the number of the line, row or document that held the record.
    Whatever else the files hold is booked to `accounts`, which are complete once the frames are exhausted.
    """
    ledger = Ledger(accounts)
    with closing(Queries()) as queries:
        wrappers = Wrappers(ledger, queries)
        batches = gathered(_entries(files, ledger, queries), _ENTRY_BYTES)
        yield from gathered((records for batch in batches for records in wrappers.records(batch)), _FRAME_BYTES)


def _entries(files: Sequence[InputFile], ledger: Ledger, queries: Queries) -> Iterator[pl.DataFrame]:
    lines = LineReader(ledger)
    for index, stored in enumerate(stored_chunks(files)):
        account = ledger.accounts[index]
        head, chunks = inflated(stored, files[index].size, account)
        if not head:
            continue
        if _INDENTED.match(head):
            account.container = "json"
            try:
                yield from document_entries(index, chunks, ledger)
            except BrokenDocument as error:
                account.damaged(str(error))
        else:
            account.container = _line_container(head)
            yield from lines.read(index, chunks, has_seams=account.container in ("json-lines", "text"))
    yield from lines.flush()


def _line_container(head: bytes) -> str:
    if _EXPORTED.match(head):
        return "export-task"
    if re.match(_START + rb"[{\[]", head):
        return "json-lines"
    if _TAILED.search(head):
        return "logs-tail"
    return "json-lines" if b'\n{"' in head else "text"
