import io
import json
import re
from datetime import UTC, datetime, timedelta

import pyarrow.parquet as pq
import pytest

import tracegrade
from aws.servers import aws_error, put_records
from support.telemetry import Evaluation, Session, Tool, Turn, records, write_archive
from tracegrade.aws import publish, pull, result_logs
from tracegrade.errors import TracegradeError

pytestmark = pytest.mark.slow

NOW = datetime.now(UTC)
MARKER, KEY = "private-marker", "AKIAIOSFODNN7EXAMPLE"
SCORES = (
    "select evaluator, level, session_id, trace_id, span_id, status, applies, value, label from scores order by all"
)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A run with a recent, a failed and a month-old session, whose explanations quote the conversation."""
    folder = tmp_path_factory.mktemp("published")
    failing = Tool("refund", result=f"{MARKER} {KEY}", failed=True)
    sessions = [
        Session(
            [Turn(f"{MARKER} {KEY}", MARKER, [Tool("get_order"), failing]), Turn()],
            id="recent",
            start=NOW - timedelta(hours=1),
        ),
        Session([Turn(crashed=True)], id="crashed", service="가게.DEFAULT", start=NOW - timedelta(days=2)),
        Session(id="old", start=NOW - timedelta(days=30), evaluations=[Evaluation("Theirs", 1.0)]),
    ]
    quoting = "select session_id, trace_id, 1 as value, user_prompt as explanation from turns"
    (folder / "quoting.toml").write_text(f'[evaluators.name]\nlevel = "trace"\nsql = "{quoting}"')
    export = write_archive(folder / "export", sessions)
    return tracegrade.run(export, name="r", store=folder / "store", config=folder / "quoting.toml", report=False)


@pytest.fixture
def send(stored, front, logs, monkeypatch):
    monkeypatch.setattr(result_logs, "READABLE_AFTER_SECONDS", 0)
    return lambda **options: publish("r", store=stored.run.store.root, **{"log_group": "scores"} | options)


def published(logs):
    return [json.loads(event["message"]) for event in logs.filter_log_events(logGroupName="scores")["events"]]


def own_scores(result):
    return [row for row in result.sql(SCORES).rows() if "Theirs" not in row[0]]


def test_pulled_scored_published_and_read_back_are_the_same_scores(front, logs, cli):
    sessions = [
        Session([Turn(tools=[Tool("a"), Tool("b", failed=True)]), Turn(crashed=True)], start=NOW - timedelta(minutes=9))
    ]
    put_records(logs, "agent", records(sessions))
    pull(out="traces", since=NOW - timedelta(minutes=10), log_groups=["agent"])
    first = tracegrade.run("traces", name="first", report=False)
    assert cli("publish", "first", "--log-group", "scores").exit_code == 0
    pull(out="results", since="5m", log_groups=["scores"])
    second = tracegrade.run("results", report=False)
    assert {"scored", "skipped"} <= {row[5] for row in own_scores(first)}
    assert own_scores(second) == own_scores(first)
    assert second.sessions.select("session_id", "service", "ended_at").equals(
        first.sessions.select("session_id", "service", "ended_at")
    )


def test_records_keep_cloudwatchs_limits_whatever_their_age(send, stored, front, logs):
    send(namespace="Shop/Quality")
    found, now_ms = published(logs), NOW.timestamp() * 1000
    assert len(found) == len(own_scores(stored))
    for event in front.asked("PutLogEvents")[0].json["logEvents"]:
        assert abs(event["timestamp"] - now_ms) < 3_600_000
    for record in found:
        attributes, value = record["attributes"], record["attributes"].get("gen_ai.evaluation.score.value")
        assert (record["name"], len(record["traceId"])) == ("gen_ai.evaluation.result", 32)
        assert ("_aws" in record) == (value is not None and attributes["session.id"] != "old")
        if "_aws" in record:
            name = re.sub("^name$", "Custom.name", attributes["gen_ai.evaluation.name"])
            assert record["_aws"]["CloudWatchMetrics"] == [
                {
                    "Namespace": "Shop/Quality",
                    "Dimensions": [["service.name"]],
                    "Metrics": [{"Name": name, "Unit": "None"}],
                }
            ]
            assert record["_aws"]["Timestamp"] == record["timeUnixNano"] // 10**6
            assert record[name] == value
            assert record["service.name"].isascii()
    old = next(record for record in found if record["attributes"]["session.id"] == "old")
    assert now_ms - old["timeUnixNano"] / 1e6 > 29 * 86_400_000


def test_explanations_leave_only_when_asked_for_and_without_credentials(send, front, logs):
    send()
    assert MARKER not in json.dumps(published(logs))
    send(content=True, again=True)
    assert MARKER in json.dumps(published(logs))
    assert KEY not in json.dumps(published(logs))


def test_publishing_twice_takes_asking_twice(send, stored, logs, cli):
    count = send().logs.sent
    result = cli("publish", "r", "--log-group", "scores", "--store", stored.run.store.root)
    assert (result.exit_code, len(published(logs))) == (0, count)
    assert "already published" in result.stdout
    assert send(again=True).logs.sent == count


def test_an_interrupted_publication_sends_only_the_rest(send, stored, front, logs, monkeypatch):
    monkeypatch.setattr(result_logs, "BATCH_EVENTS", 7)

    def lose_the_second_reply(request):
        if request.operation == "PutLogEvents" and len(front.asked("PutLogEvents")) == 2:
            front.forward(request)
            return aws_error("ServiceUnavailableException", status=503)
        return None

    front.answer = lose_the_second_reply
    with pytest.raises(TracegradeError, match="ServiceUnavailable"):
        send()
    assert send().logs.sent_before == 14
    positions = [record["attributes"]["tracegrade.position"] for record in published(logs)]
    assert sorted(positions) == list(range(1, len(own_scores(stored)) + 1))


def test_a_throttled_batch_is_sent_again(send, front, logs):
    def throttle_once(request):
        return aws_error("ThrottlingException") if [request] == front.asked("PutLogEvents") else None

    front.answer = throttle_once
    assert (send().logs.sent, len(front.asked("PutLogEvents"))) == (len(published(logs)), 2)


def test_rejected_events_are_a_failure_and_can_be_sent_again(send, front, logs):
    rejection = 200, {"rejectedLogEventsInfo": {"tooNewLogEventStartIndex": 0}}
    front.answer = lambda request: rejection if request.operation == "PutLogEvents" else None
    with pytest.raises(TracegradeError, match=r"rejected.*tooNew.*clock"):
        send()
    front.answer = lambda request: None
    assert send().logs.sent == len(published(logs)) > 0


def test_batches_stay_within_a_mebibyte(front, logs, tmp_path):
    sessions = [Session(id=f"{n}-{'세' * 60}", start=NOW - timedelta(hours=1)) for n in range(150)]
    result = tracegrade.run(write_archive(tmp_path / "export", sessions), name="r", report=False)
    front.answer = lambda request: (200, {}) if request.operation == "PutLogEvents" else None
    publish("r", log_group="scores")
    batches = [request.json["logEvents"] for request in front.asked("PutLogEvents")]
    sizes = [sum(len(event["message"].encode()) + 26 for event in batch) for batch in batches]
    assert 1_040_000 < max(sizes) <= 1_048_576
    assert sum(map(len, batches)) == len(result.scores)


def test_tables_are_partitioned_by_day_and_match_their_ddl(stored, front, connect, cli):
    s3 = connect("s3")
    s3.create_bucket(Bucket="lake")
    for _ in range(2):
        result = cli("publish", "r", "--to", "s3://lake/evals", "--store", stored.run.store.root)
    keys = [each["Key"] for each in s3.list_objects_v2(Bucket="lake")["Contents"]]
    days = sorted(str(day) for day in stored.sessions["ended_at"].dt.date())
    athena = {"string": "string", "bool": "boolean", "int32": "int", "int64": "bigint", "timestamp[us]": "timestamp",
              "double": "double", "list<element: string>": "array<string>"}  # fmt: skip
    for table, ddl in zip(("scores", "session_scores", "sessions"), result.stdout.split(";")[:-1], strict=True):
        own = [key for key in keys if key.startswith(f"evals/{table}/")]
        assert [key.split("/")[2] for key in own] == [f"date={day}" for day in days]
        parts = [pq.read_table(io.BytesIO(s3.get_object(Bucket="lake", Key=key)["Body"].read())) for key in own]
        assert sum(map(len, parts)) == len(getattr(stored, table))
        assert MARKER not in str([part.to_pylist() for part in parts])
        assert re.findall(r"(?m)^    `(\w+)` ([^,\n]+)", ddl) == [
            (c.name, athena[str(c.type)]) for c in parts[0].schema
        ]
        assert f"location 's3://lake/evals/{table}/'" in ddl


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "say where"),
        (["--to", "lake/x"], "s3://BUCKET"),
        (["--log-group", "g", "--namespace", "점수"], "namespace"),
    ],
)
def test_wrong_destinations_are_refused(cli, options, message):
    result = cli("publish", "r", *options)
    assert result.exit_code == 2
    assert message in result.stderr
