"""Listing and reading S3 objects."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import PurePosixPath
from typing import Any

from tracegrade.archives.aws_session import aws_errors, client
from tracegrade.archives.dated import ArrivalWindow
from tracegrade.archives.limits import MIB
from tracegrade.archives.model import InputFile
from tracegrade.errors import TracegradeError, UsageError

SCHEME = "s3://"
PART_BYTES = 8 * MIB
_PREFETCH_BYTES = 32 * MIB
_CONNECTIONS = 16
_BODY_ATTEMPTS = 3


def list_objects(source: str, window: ArrivalWindow, is_passed_over: Callable[[str], bool]) -> Iterator[InputFile]:
    """The object of that name, else those in that folder, else those that match it as a glob or start with it."""
    bucket, _, name = source.removeprefix(SCHEME).partition("/")
    if not bucket:
        raise UsageError(f"{source} names no bucket. Write s3://bucket/prefix/.")
    s3 = client("s3")

    def described(entry: dict[str, Any]) -> InputFile:
        path = f"{SCHEME}{bucket}/{entry['Key']}"
        return InputFile(path, entry["Size"], f"{path}:{entry['Size']}:{entry['ETag']}")

    def first_under(prefix: str) -> list[dict[str, Any]]:
        return list(s3.list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=1).get("Contents", []))

    with aws_errors(f"list {source}"):
        prefix, pattern = name, None
        if re.search(r"[*?]", name) and not first_under(name):
            prefix, pattern = re.split(r"[*?]", name)[0], _glob_pattern(name)
        elif name and not name.endswith("/"):
            if first_under(f"{name}/"):
                prefix = f"{name}/"  # So that `traces` does not take in `traces-old/`.
            elif (first := first_under(name)) and first[0]["Key"] == name:
                yield described(first[0])
                return
        is_found = False
        for entry in _entries(s3, bucket, prefix, window):
            key = entry["Key"]
            if key.endswith("/") or (pattern and not pattern.match(key)):
                continue
            is_found = True
            if not window.skips(key) and not is_passed_over(key[prefix.rfind("/") + 1 :]):
                yield described(entry)
    if not is_found:
        parent = PurePosixPath(bucket, prefix).parent if prefix else bucket
        raise UsageError(f"There is no object at {source}. See what is there with: aws s3 ls {SCHEME}{parent}/")


def _glob_pattern(glob: str) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/?|[*?])", glob.rstrip("/"))
    return re.compile("".join(wildcards.get(part) or re.escape(part) for part in parts) + "(?:/|$)")


def _entries(s3: Any, bucket: str, prefix: str, window: ArrivalWindow) -> Iterator[dict[str, Any]]:
    """Every page, but a page that ends in an unwanted year, month or day is followed by the first one after it."""
    resume: dict[str, str] = {}
    while True:
        page = s3.list_objects_v2(Bucket=bucket, Prefix=prefix, **resume)
        entries = page.get("Contents", [])
        yield from entries
        if not page.get("IsTruncated"):
            return
        after = window.resume_after(entries[-1]["Key"]) if entries else None
        resume = {"StartAfter": after} if after else {"ContinuationToken": page["NextContinuationToken"]}


def part_starts(file: InputFile) -> range:
    return range(0, file.size, PART_BYTES)


def download(files: Sequence[InputFile]) -> Generator[bytes]:
    """Every part of every object, in order, fetched in parallel a bounded distance ahead."""
    s3 = client("s3", max_pool_connections=_CONNECTIONS)
    pool = ThreadPoolExecutor(_CONNECTIONS, thread_name_prefix="s3")
    ahead: deque[Future[bytes]] = deque()
    bytes_ahead = 0
    try:
        for file in files:
            for start in part_starts(file):
                ahead.append(pool.submit(_fetch, s3, file, start))
                bytes_ahead += min(PART_BYTES, file.size - start)
                while bytes_ahead >= _PREFETCH_BYTES or len(ahead) >= 4 * _CONNECTIONS:
                    part = ahead.popleft().result()
                    bytes_ahead -= len(part)
                    yield part
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _fetch(s3: Any, file: InputFile, start: int) -> bytes:
    from botocore import exceptions as sdk

    bucket, _, key = file.path.removeprefix(SCHEME).partition("/")
    request = {"Bucket": bucket, "Key": key, "IfMatch": file.identity.rpartition(":")[2]}
    if file.size > PART_BYTES:
        request["Range"] = f"bytes={start}-{min(start + PART_BYTES, file.size) - 1}"
    attempts_left = _BODY_ATTEMPTS
    with aws_errors(f"read {file.path}"):
        while True:
            try:
                return bytes(s3.get_object(**request)["Body"].read())
            except sdk.IncompleteReadError, sdk.ReadTimeoutError, sdk.ResponseStreamingError:
                # The SDK retries a request, but not a body that breaks off.
                if not (attempts_left := attempts_left - 1):
                    raise
            except sdk.ClientError as error:
                remedy = {
                    "PreconditionFailed": "changed while it was being read. Run again.",
                    "InvalidObjectState": "is in an archive storage class. Restore it with `aws s3api restore-object`.",
                }.get(error.response.get("Error", {}).get("Code"))
                if remedy:
                    raise TracegradeError(f"{file.path} {remedy}") from error
                raise
