"""Every container becomes the same stream of records. Containers are told apart by content, never by name."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from tracegrade.archives import s3
from tracegrade.archives.bundles import TAR, ZIP, seekable, tar_members, zip_members
from tracegrade.archives.csv_rows import HEADER, csv_entries
from tracegrade.archives.documents import BrokenDocument, document_entries
from tracegrade.archives.ledger import Ledger, gathered
from tracegrade.archives.limits import MIB
from tracegrade.archives.lines import OPENS_JSON, START, TIMESTAMP, LineReader
from tracegrade.archives.model import FileAccount, InputFile
from tracegrade.archives.parquet_rows import PARQUET, ParquetReader
from tracegrade.archives.protobuf import PROTOBUF, protobuf_entries
from tracegrade.archives.queries import Queries
from tracegrade.archives.streams import Chunks, Inflater, peek, stored_chunks
from tracegrade.archives.wrappers import Wrappers

_FRAME_BYTES = 32 * MIB
# A list of objects, perhaps under a tool's warning, or an object whose first line leaves it open.
_DOCUMENT = re.compile(
    START + rb'(?:(?:\[|(?:[^\n"\[\]{}]*\n){1,5}\[\r?\n)\s*(?:\[\s*)?\{\s*"'
    rb'|\{[^\n]*\n(?:[ \t]+[\[{"]|")|\{[^\n]*\[\r?\n)'
)
# A console exporter shares standard output with the agent, whose stray quotes would derail a document.
_CONSOLE = re.compile(START + rb'\{\r?\n +"name": .*\n +"context": \{')
_EXPORTED = re.compile(START + rb"[0-9-]{10}T[0-9:]{8}\.[0-9]{3}Z ")
_TAILED = re.compile(rb"(?m)^" + TIMESTAMP.encode() + b" ")
_UNREAD_FORMATS = re.compile(
    # Hadoop's Snappy has no signature, only two small lengths.
    rb"(?s)(?P<Snappy>\xff\x06\0\0sNaPpY|\x82SNAPPY\0|(?:\0[\0-\x04](?!\0\0)..){2}[^\0])|(?P<LZ4>\x04\x22\x4d\x18)"
    rb"|(?P<bzip2>BZh\d1AY)|(?P<xz>\xfd7zXZ\0)|(?P<ORC>ORC[\0-\x1f])|(?P<Avro>Obj\x01)"
)


def unwrap(files: Sequence[InputFile], accounts: Sequence[FileAccount]) -> Iterator[pl.DataFrame]:
    """The files' records as JSON text in CloudWatch's form, in frames of `file`, `position` and `record`.

    `file` is an index into `files`. `position` is the number of the line, row or document that held the record.
    Whatever else the files hold is booked to `accounts`, which are complete once the frames are exhausted.
    """
    ledger = Ledger(accounts)
    with closing(Queries(ledger)) as queries:
        wrappers = Wrappers(ledger, queries)
        batches = gathered(_Readers(ledger, queries).entries(files), _FRAME_BYTES)
        yield from gathered((records for batch in batches for records in wrappers.records(batch)), _FRAME_BYTES)
    for file, pages in ledger.pages.items():
        accounts[file].truncation = pages.truncation()


class _Readers:
    """Hands each file to the reader of its outermost form. They give entries: records, wrappers or other text."""

    def __init__(self, ledger: Ledger, queries: Queries) -> None:
        self._ledger = ledger
        self._lines, self._tables = LineReader(ledger), ParquetReader(ledger, queries)

    def entries(self, files: Sequence[InputFile]) -> Iterator[pl.DataFrame]:
        for index, chunks in enumerate(stored_chunks(files)):
            file = files[index]
            head, chunks = peek(chunks)
            inflater = Inflater(file.size, self._ledger.accounts[index])
            if head.startswith(PARQUET) and not file.path.startswith(s3.SCHEME):
                self._ledger.accounts[index].container = "parquet"
                with Path(file.local_path).open("rb") as source:
                    yield from self._tables.read(index, source, inflater)
            else:
                yield from self._read(index, chunks, inflater)
        yield from self._lines.flush()
        yield from self._tables.flush()

    def _read(
        self, file: int, chunks: Chunks, inflater: Inflater, *, is_member: bool = False
    ) -> Iterator[pl.DataFrame]:
        account = self._ledger.accounts[file]
        head, chunks = inflater.content(chunks)
        if not head:
            return
        if head.startswith(PARQUET):
            account.container = "parquet"
            with seekable(chunks) as source:
                yield from self._tables.read(file, source, inflater)
        elif (is_zip := head.startswith(ZIP)) or TAR.match(head):
            if is_member:
                account.damaged("it holds an archive inside an archive; unpack it")
                return
            for member in zip_members(chunks, account) if is_zip else tar_members(chunks, account):
                yield from self._read(file, inflater.bounded(member), inflater, is_member=True)
            account.container = "zip" if is_zip else "tar"
        elif unread := _UNREAD_FORMATS.match(head):
            account.container = str(unread.lastgroup).lower()
            account.damaged(f"{unread.lastgroup} is not a format that tracegrade reads; unpack or convert it first")
        elif PROTOBUF.match(head):
            account.container = "otlp-protobuf"
            yield from protobuf_entries(file, chunks, self._ledger)
        elif not _TAILED.match(head) and (header := HEADER.match(head)):
            account.container = "csv"
            yield from csv_entries(file, header, chunks, self._ledger)
        elif _DOCUMENT.match(head) and not _CONSOLE.match(head) and not _TAILED.match(head):
            account.container = "json"
            self._ledger.documents.add(file)
            try:
                yield from document_entries(file, chunks)
            except BrokenDocument as error:
                account.damaged(str(error))
        else:
            account.container = _line_container(head)
            yield from self._lines.read(file, chunks, has_seams=account.container in ("json-lines", "text"))


def _line_container(head: bytes) -> str:
    if _EXPORTED.match(head):
        return "export-task"
    if OPENS_JSON.match(head):
        return "json-lines"
    if _TAILED.search(head):
        return "logs-tail"
    return "json-lines" if b'\n{"' in head else "text"
