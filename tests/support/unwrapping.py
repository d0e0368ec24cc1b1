"""Unwrap files for a test, and compare records without minding what a container may lose."""

import gzip
import json
from pathlib import Path
from typing import Any

from tracegrade.archives import FileAccount, list_files
from tracegrade.archives.unwrap import unwrap

RECORDED = Path(__file__).parents[1] / "fixtures" / "recorded"


def recorded(case: str, layout: str = "split/*") -> list[dict[str, Any]]:
    parts = sorted((RECORDED / case).glob(f"{layout}.jsonl.gz"))
    return [json.loads(line) for part in parts for line in gzip.decompress(part.read_bytes()).splitlines()]


def unwrapped(*sources: Path | str) -> tuple[list[str], list[FileAccount]]:
    files = list_files(sources, scratch=Path("scratch")).files
    accounts = [FileAccount() for _ in files]
    return [text for frame in unwrap(files, accounts) for text in frame["record"]], accounts


def read(data: bytes) -> tuple[list[dict[str, Any]], FileAccount]:
    """The records of one file with this content, and its account."""
    Path("input").write_bytes(data)
    texts, (account,) = unwrapped("input")
    return [json.loads(text) for text in texts], account


def span_ids(records: list[dict[str, Any]]) -> list[str]:
    return sorted(record["spanId"] for record in records)


def numbered_spans(count: int, **attributes: Any) -> list[dict[str, Any]]:
    return [
        {
            "resource": {"attributes": {"service.name": "shop"}},
            "scope": {"name": "example"},
            "traceId": f"{number // 5 + 1:032x}",
            "spanId": f"{number + 1:016x}",
            "name": "step",
            "kind": "INTERNAL",
            "startTimeUnixNano": 1_790_000_000_123_456_789 + number * 1000,
            "endTimeUnixNano": 1_790_000_001_123_456_789 + number * 1000,
            "attributes": {"session.id": "s-1", **attributes},
            "status": {"code": "OK"},
        }
        for number in range(count)
    ]
