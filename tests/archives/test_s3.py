"""Against moto's server on loopback."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from botocore import exceptions as sdk

import tracegrade
from support import containers as write
from support.moto_server import moto_server
from support.telemetry import Session, Turn, records
from support.unwrapping import numbered_spans, span_ids, unwrapped
from tracegrade.archives import FileAccount, list_files, s3
from tracegrade.archives.aws_session import aws_errors, client
from tracegrade.archives.unwrap import unwrap
from tracegrade.errors import TracegradeError, UsageError

MIDNIGHT = datetime(2026, 9, 22, tzinfo=UTC)


@pytest.fixture(scope="module")
def put():
    with moto_server():
        from moto.s3.models import s3_backends

        client("s3").create_bucket(Bucket="traces")
        backend = s3_backends["123456789012"]["aws"]
        yield lambda key, data: backend.put_object("traces", key, data)  # A request for each would take seconds.


def keys(source, **window):
    return [file.path.removeprefix("s3://traces/") for file in list_files([source], scratch=Path(), **window).files]


def test_a_source_is_an_object_a_folder_a_glob_or_the_start_of_a_name(put):
    for key in ("n/a/", "n/a/1.gz", "n/a/2.txt", "n/a/references.json", "n/a-old/3.gz", "n/b", "n/b2"):
        put(key, b"x")
    assert keys("s3://traces/n/a") == keys("s3://traces/n/a/") == ["n/a/1.gz", "n/a/2.txt"]
    assert keys("s3://traces/n/b") == ["n/b"]
    assert keys("s3://traces/n/a-") == ["n/a-old/3.gz"]
    assert keys("s3://traces/n/**/*.gz") == ["n/a-old/3.gz", "n/a/1.gz"]


def test_large_objects_are_read_in_parts_beside_empty_and_local_files(put, monkeypatch):
    monkeypatch.setattr(s3, "PART_BYTES", 10_000)
    spans = numbered_spans(160)
    put("parts/a", write.lines(spans[:100]))
    put("parts/b", b"")
    put("parts/c 한글+1", write.parquet(write.log_events(spans[100:150])))
    Path("local").write_bytes(write.firehose(spans[150:]))
    texts, _ = unwrapped("s3://traces/parts/", "local")
    assert span_ids([json.loads(text) for text in texts]) == span_ids(spans)


def test_an_object_that_changes_after_listing_is_not_read_under_its_old_identity(put):
    put("changing", b"one")
    files = list_files(["s3://traces/changing"], scratch=Path()).files
    put("changing", b"two")
    assert list_files(["s3://traces/changing"], scratch=Path()).files != files
    with pytest.raises(TracegradeError, match="changed while"):
        list(unwrap(files, [FileAccount()]))


def test_listing_jumps_over_an_unwanted_year(put, monkeypatch):
    for number in range(2500):
        put(f"years/2025/{number % 12 + 1:02}/01/00/{number}", b"")
    wanted = ["years/2025/notes", "years/2026/09/22/00/a"]
    for key in wanted:
        put(key, b"")
    requests = []
    watched = client("s3")
    watched.meta.events.register("before-call.s3.ListObjectsV2", lambda **_: requests.append(1))
    monkeypatch.setattr(s3, "client", lambda _: watched)
    assert keys("s3://traces/years/", earliest=MIDNIGHT) == wanted
    assert len(requests) == 2


@pytest.mark.slow
def test_consecutive_nights_over_a_thousand_objects_hold_each_session_once_and_whole(put):
    starts = [MIDNIGHT + timedelta(minutes=20 * step - 1) for step in range(-140, 140)]
    sessions = [Session([Turn(), Turn()], id=f"{start:%d-%H%M}", start=start, pause_seconds=120) for start in starts]
    for number, record in enumerate(records(sessions)):
        arrival = datetime.fromtimestamp(record["endTimeUnixNano"] / 1e9 + 90, UTC)
        put(f"nights/{arrival:%Y/%m/%d/%H}/stream-{number}", write.firehose([record]))
    assert len(keys("s3://traces/nights/")) == 1120
    assert len(tracegrade.run("s3://traces/nights/", report=False).sessions) == len(sessions)

    day = timedelta(days=1)
    nights = [
        tracegrade.run("s3://traces/nights/", since=since, until=since + day, report=False)
        for since in (MIDNIGHT - day, MIDNIGHT)
    ]
    first, second = (set(night.sessions["session_id"]) for night in nights)
    assert (len(first), len(second), first & second) == (72, 72, set())
    assert "21-2359" in second
    for night in nights:
        assert len(night.turns) == 2 * 72
        assert len(night.files) < 1120


@pytest.mark.parametrize(
    ("source", "message"), [("s3://absent/a", "Check the name"), ("s3://traces/absent/", "aws s3 ls s3://traces/")]
)
def test_a_missing_bucket_or_prefix_is_a_usage_error(put, source, message):
    with pytest.raises(UsageError, match=message):
        keys(source)


def test_an_unknown_profile_is_a_usage_error(monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "absent")
    with pytest.raises(UsageError, match=r"absent.*AWS_PROFILE"):
        client("s3")


@pytest.mark.parametrize(
    ("error", "exit_code", "remedy"),
    [
        (sdk.NoCredentialsError(), 2, "aws sso login"),
        (sdk.NoRegionError(), 2, "AWS_DEFAULT_REGION"),
        (sdk.ClientError({"Error": {"Code": "ExpiredToken"}}, "GetObject"), 2, "expired"),
        (sdk.ClientError({"Error": {"Code": "AccessDenied"}}, "GetObject"), 2, "allowed GetObject"),
        (sdk.ClientError({"Error": {"Code": "SlowDown"}}, "GetObject"), 4, "SlowDown"),
        (sdk.EndpointConnectionError(endpoint_url="http://127.0.0.1:9"), 4, "AWS_ENDPOINT_URL"),
    ],
)
def test_the_sdks_errors_get_a_remedy(error, exit_code, remedy):
    with pytest.raises(TracegradeError, match=f"Cannot read it.*{remedy}") as raised, aws_errors("read it"):
        raise error
    assert raised.value.exit_code == exit_code
