import gzip
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import tracegrade
from aws.servers import AGENT_GROUP, RUNTIME_ARN, aws_error, put_records
from support.telemetry import Session, Turn, records
from tracegrade.aws import pull
from tracegrade.aws.doctor import check_account
from tracegrade.aws.pulling.stretches import gaps, milliseconds
from tracegrade.errors import UsageError

pytestmark = pytest.mark.slow

NOW = datetime.now(UTC).replace(microsecond=0)
SINCE, UNTIL = NOW - timedelta(hours=3), NOW - timedelta(hours=2)
START, END = milliseconds(SINCE), milliseconds(UNTIL)


def pulled(folder="out"):
    lines = [
        line for path in Path(folder).glob("*/[0-9]*.gz") for line in gzip.decompress(path.read_bytes()).splitlines()
    ]
    return sorted(line.decode().partition(" ")[2] for line in lines)


def pull_hour(**options):
    return pull(**{"out": "out", "since": SINCE, "until": UNTIL, "log_groups": ["g"]} | options)


def test_each_event_of_the_half_open_range_is_read_once(front, logs):
    times = [START - 1, START, START + 900_000 - 1, START + 900_000, END - 1, END]
    put_records(logs, "g", [(at, f"at\r\n{at}") for at in times])
    assert pull_hour().events == {"g": 4}
    assert pulled() == [f"at  {at}" for at in times[1:-1]]
    assert Path("out").stat().st_mode & 0o077 == 0


def test_empty_pages_and_throttling_do_not_end_a_window(front, logs):
    put_records(logs, "g", [])
    pages = {None: ([], "a"), "a": (["first"], "b"), "b": ([], "c"), "c": (["last"], None)}
    throttled = []

    def answer(request):
        if request.operation != "FilterLogEvents":
            return None
        if request.json.get("nextToken") == "b" and not throttled:
            throttled.append(request)
            return aws_error("ThrottlingException")
        messages, token = pages[request.json.get("nextToken")]
        return 200, {"events": [{"timestamp": START, "message": m} for m in messages], "nextToken": token}

    front.answer = answer
    pull_hour(until=SINCE + timedelta(minutes=1))
    assert throttled
    assert pulled() == ["first", "last"]


def test_requests_keep_to_the_rate(front, logs, monkeypatch):
    put_records(logs, "g", [])
    pauses = []
    monkeypatch.setattr(
        "tracegrade.aws.pulling.reader.time", type("Clock", (), {"monotonic": lambda: 9, "sleep": pauses.append})
    )
    Path("tracegrade.toml").write_text("[aws]\nrequests_per_second = 2")
    pull_hour()
    assert sorted(pauses) == [0, 0.5, 1, 1.5]


def test_an_interrupted_pull_is_incomplete_until_it_is_resumed(front, logs):
    sessions = [Session(start=SINCE + timedelta(minutes=5 + 15 * n)) for n in range(4)]
    put_records(logs, "g", records(sessions))

    def expire_at_the_last_window(request):
        if request.operation == "FilterLogEvents" and request.json["endTime"] == END - 1:
            return aws_error("ExpiredTokenException")
        return None

    front.answer = expire_at_the_last_window
    with pytest.raises(UsageError, match=r"credentials are expired.*aws sso login"):
        pull_hour()
    assert not tracegrade.run("out", report=False).run.manifest.complete

    front.answer, front.requests, held = lambda request: None, [], len(list(Path("out").glob("*/*.gz")))
    pull_hour(until=SINCE + timedelta(minutes=15))  # Even a narrower pull finishes the earlier one.
    assert 0 < held < 4
    assert sum(START <= each.json["startTime"] < END for each in front.asked("FilterLogEvents")) == 4 - held
    result = tracegrade.run("out", report=False)
    assert (result.session_count, result.run.manifest.complete) == (4, True)


def test_sessions_under_way_at_either_end_come_whole_and_no_others(front, logs):
    def session(name, start, turns=1):
        return Session([Turn()] * turns, id=name, start=start, pause_seconds=600)

    minute = timedelta(minutes=1)
    inside = [session("early", SINCE - 38 * minute, 5), session("late", UNTIL - 2 * minute, 4)]
    outside = [session("over", SINCE - 5 * minute), session("next", UNTIL + 5 * minute)]
    spans = list(records(inside + outside))
    for span in spans:
        if span.get("parentSpanId"):
            del span["attributes"]["session.id"]
    put_records(logs, "g", [span for span in spans if span.get("parentSpanId")])
    put_records(logs, "roots", [span for span in spans if not span.get("parentSpanId")])
    everything = sorted(map(json.dumps, spans))

    result = pull_hour(log_groups=["g", "roots"])
    whole = len(list(records(inside)))
    assert pulled() == sorted(map(json.dumps, spans[:whole]))
    assert sum(result.events.values()) + result.completing_events == whole
    turns = tracegrade.run("out", report=False).sql("select session_id, turn_count from sessions order by all")
    assert turns.rows() == [("early", 5), ("late", 4)]

    pull_hour(log_groups=["g", "roots"], since=SINCE - 45 * minute, until=UNTIL + 45 * minute)
    assert pulled() == everything


def test_the_latest_minutes_are_read_again_for_late_events(front, logs):
    at = milliseconds(datetime.now(UTC) - timedelta(minutes=1))
    put_records(logs, "g", [(at, "prompt")])
    pull(out="out", since="30m", log_groups=["g"])
    put_records(logs, "g", [(at, "late")])
    pull(out="out", since="30m", log_groups=["g"])
    assert pulled() == ["late", "prompt"]


@pytest.mark.parametrize("agent", ["shop", RUNTIME_ARN])
def test_an_agent_brings_its_groups_and_only_its_share_of_the_spans(front, logs, cli, agent):
    ours, theirs = (
        list(records([Session(service=s, start=SINCE)], seed=s)) for s in ("shop.DEFAULT", "shop_v2.DEFAULT")
    )
    put_records(logs, "aws/spans", ours + theirs)
    put_records(logs, AGENT_GROUP, [(START, "content")])
    put_records(logs, "/aws/bedrock-agentcore/runtimes/shop_v2-AbCdE12345-DEFAULT", [(START, "theirs")])
    result = cli("pull", "--agent", agent, "--since", SINCE, "--until", SINCE + timedelta(minutes=1), "--out", "out")
    assert result.exit_code == 0, result.output
    assert pulled() == sorted(["content", *map(json.dumps, ours)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--agent", "shpo"], "Did you mean 'shop'"),
        (["--log-group", "/aws/spans"], "Did you mean 'aws/spans'"),
        (["--log-group", "arn:aws:logs:us-east-1:1:log-group:g"], "not an ARN"),
        (["--log-group", "g", "--since", "1h", "--until", "2h"], "before --until"),
        ([], "--agent NAME or --log-group"),
    ],
)
def test_mistakes_are_named(front, logs, cli, options, message):
    put_records(logs, AGENT_GROUP, [])
    result = cli("pull", "--out", "out", *options)
    assert (result.exit_code, Path("out").exists()) == (2, False)
    assert message in result.stderr


def test_a_short_retention_is_announced(front, logs, cli):
    put_records(logs, "g", [])
    logs.put_retention_policy(logGroupName="g", retentionInDays=1)
    result = cli("pull", "--log-group", "g", "--since", "3d", "--until", "71.9h", "--out", "out")
    assert "g keeps only 1 day" in result.stderr


def test_gaps_are_what_is_wanted_and_not_held():
    rng = random.Random(7)
    for _ in range(300):
        wanted, held = (
            [(a := rng.randrange(30), a + rng.randint(1, 9)) for _ in range(rng.randrange(5))] for _ in "wh"
        )
        found = gaps(wanted, held)
        covered = [{at for start, end in stretches for at in range(start, end)} for stretches in (wanted, held)]
        assert [at for start, end in found for at in range(start, end)] == sorted(covered[0] - covered[1])
        assert {start for start, _ in found}.isdisjoint(end for _, end in found)


@pytest.mark.parametrize(
    ("destination", "denied", "failed"),
    [
        ("CloudWatchLogs", None, []),
        ("XRay", None, ["Transaction Search"]),
        ("CloudWatchLogs", "aws/spans", ["aws/spans"]),
    ],
)
def test_the_account_is_checked(front, logs, destination, denied, failed):
    for group in (AGENT_GROUP, "aws/spans"):
        put_records(logs, group, [])

    def answer(request):
        if request.path == "/GetTraceSegmentDestination":
            return 200, {"Destination": destination, "Status": "ACTIVE"}
        if request.operation == "FilterLogEvents" and request.json["logGroupName"] == denied:
            return aws_error("AccessDeniedException")
        return None

    front.answer = answer
    checks = check_account(agent="shop")
    assert [check.subject for check in checks] == [
        "Credentials",
        "Transaction Search",
        "Log groups",
        AGENT_GROUP,
        "aws/spans",
    ]
    assert [check.subject for check in checks if not check.passed] == failed
    assert denied is None or "FilterLogEvents" in checks[-1].detail
