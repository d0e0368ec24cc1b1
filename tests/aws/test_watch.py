import json
import os
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

import tracegrade
from aws.servers import aws_error, put_records
from support.judge_server import Fault, JudgeServer
from support.telemetry import Session, Tool, Turn, records, write_archive
from tracegrade.aws import back_off, pull, watch, watching
from tracegrade.aws.session_choice import SessionChoice
from tracegrade.errors import TracegradeError, UsageError
from tracegrade.evaluators.builtin import METRICS
from tracegrade.progress import SILENT
from tracegrade.store import Run, Store

pytestmark = pytest.mark.slow

NOW = datetime.now(UTC).replace(microsecond=0)


def ago(hours):
    return NOW - timedelta(hours=hours)


def sessions():
    """Since ten hours ago, the first window ends four hours ago, and `across` spans that moment."""
    return [
        Session(id="before", start=ago(11)),
        Session(id="first", start=ago(9)),
        Session([Turn(), Turn()], id="across", start=ago(4.1), pause_seconds=600),
        Session(id="second", start=ago(2)),
        Session(id="under-way", start=datetime.now(UTC)),
    ]


def scored():
    return tracegrade.sql("select session_id, turn_count from sessions order by all").rows()


def published(logs):
    attributes = [
        json.loads(e["message"])["attributes"] for e in logs.filter_log_events(logGroupName="scores")["events"]
    ]
    return sorted((each["gen_ai.evaluation.name"], each["session.id"]) for each in attributes)


def samples(logs, metric):
    """The values that CloudWatch would extract."""
    events = [json.loads(each["message"]) for each in logs.filter_log_events(logGroupName="scores")["events"]]
    return [each[metric] for each in events if "_aws" in each and metric in each]


def assert_each_once(logs):
    assert scored() == [("across", 2), ("first", 1), ("second", 1)]
    assert published(logs) == tracegrade.sql("select evaluator, session_id from scores order by all").rows()


@pytest.mark.parametrize("step", ["publish_run", "_score", "prune"])
def test_a_stop_after_any_step_neither_loses_nor_repeats(front, logs, monkeypatch, step):
    put_records(logs, "agent", records(sessions()))
    monkeypatch.setattr("tracegrade.aws.pulling.reader.MOST_WINDOWS", 2)
    options = {"log_groups": ["agent"], "since": ago(10), "publish_to": ["scores"], "once": True}
    owner = watching._Watcher if step == "_score" else watching
    real = getattr(owner, step)

    def stop_afterwards(*arguments, **keywords):
        real(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(owner, step, stop_afterwards)
        watch(**options)
    last = watch(**options | {"since": ago(1)})[-1]
    assert_each_once(logs)
    ends = [
        int(path.name.split("-")[1].split(".")[0]) for path in Path(".tracegrade/watch/watch/pulled").glob("*/*.gz")
    ]
    assert min(ends) / 1000 > (last.until - timedelta(hours=8)).timestamp()


@pytest.mark.parametrize("operation", ["FilterLogEvents", "CreateLogStream", "PutLogEvents"])
def test_a_killed_process_neither_loses_nor_repeats(front, logs, monkeypatch, operation):
    put_records(logs, "agent", records(sessions()))
    put_records(logs, "scores", [])
    monkeypatch.setattr("tracegrade.aws.result_logs.READABLE_AFTER_SECONDS", 0)
    command = ["watch", "--log-group", "agent", "--since", ago(10).isoformat(), "--publish", "scores"]
    process = subprocess.Popen([Path(sys.executable).with_name("tracegrade"), *command, "--once"])

    def kill_once_it_took_effect(request):
        reply = front.forward(request)
        if request.operation == operation and process.poll() is None:
            os.kill(process.pid, signal.SIGKILL)
        return reply

    front.answer = kill_once_it_took_effect
    assert process.wait(120) == -signal.SIGKILL
    watch(log_groups=["agent"], publish_to=["scores"], once=True)
    assert_each_once(logs)


def test_a_folder_is_followed_and_only_the_watchs_own_old_runs_are_pruned(cli, monkeypatch):
    write_archive(Path("in"), sessions())
    Path("tracegrade.toml").write_text("[load]\nlookback_hours = 2")
    assert cli("run", "in", "--name", "watch-mine", "--series", "watch").exit_code == 0
    result = cli("watch", "in", "--since", ago(10), "--until", ago(8))
    assert (result.exit_code, result.stdout.count("\n")) == (0, 1), result.output
    assert ": 1 session in the run watch-" in result.stdout

    made = Run.created_at.fget
    aged = property(lambda run: made(run) - timedelta(days=3 * (run.name in result.stdout)))
    monkeypatch.setattr(Run, "created_at", aged)
    (later,) = watch("in", until=ago(3))
    assert (later.since, later.session_count) == (ago(8), 1)
    assert [run.name for run in Store(Path(".tracegrade")).runs()] == ["watch-mine", later.run.name]
    with pytest.raises(UsageError, match=f"another --name, with --since {ago(3):%FT%TZ}"):
        watch("other", once=True)


def test_a_bucket_is_followed_through_a_passing_failure(front, connect, tmp_path):
    s3 = connect("s3")
    s3.create_bucket(Bucket="followed")
    s3.upload_file(str(write_archive(tmp_path / "in", sessions()) / "spans.jsonl"), "followed", "archive/spans")
    notes = []
    front.answer = lambda request: None if notes[1:] else aws_error("Teapot", status=418)
    progress = type("Notes", (type(SILENT),), {"note": staticmethod(notes.append)})()
    done = watch("s3://followed/archive/", since=ago(10), until=ago(1), interval_minutes=1e-4, progress=progress)
    assert [window.session_count for window in done] == [1, 2]
    assert "will be tried again" in notes[1]


def test_a_false_start_leaves_the_name_free_and_a_running_watch_does_not():
    write_archive(Path("in"), sessions())
    with pytest.raises(UsageError, match="does not exist"):
        watch("misspelt", once=True)

    def start_another(done):
        watch("in", filters=["service=none"], once=True)

    with pytest.raises(UsageError, match="running already"):
        watch("in", since=ago(10), filters=["service=none"], once=True, on_window=start_another)


def test_judge_caps_hold_for_the_day_not_the_window(monkeypatch):
    write_archive(
        Path("in"), [Session([Turn(f"Question {n}")], start=ago(hours)) for n, hours in enumerate([20, 19, 12, 11, 5])]
    )
    with JudgeServer() as judge:
        monkeypatch.setenv("OPENAI_BASE_URL", judge.url)
        options = {"judge": "openai:local", "evaluators": ["GoalSuccessRate"], "max_calls": 3, "once": True}
        watch("in", since=ago(21), until=ago(15), **options)
        done = watch("in", until=ago(3), **options)
    assert len(judge.requests) == 3
    assert [window.run.manifest.complete for window in done] == [False, False]


def test_the_calls_of_a_window_that_failed_count_against_the_days_cap(monkeypatch):
    write_archive(Path("in"), [Session([Turn(f"Question {n}")], start=ago(2)) for n in range(30)])
    Path("tracegrade.toml").write_text("[judge]\nconcurrency = 1\nattempts = 1\n")
    options = {"judge": "openai:local", "evaluators": ["Helpfulness"], "max_calls": 25, "since": ago(3), "once": True}
    with JudgeServer() as judge:
        monkeypatch.setenv("OPENAI_BASE_URL", judge.url)
        judge.answer = lambda request: Fault(cut=True)
        with pytest.raises(TracegradeError, match="20 times in a row"):
            watch("in", **options)
        judge.answer = lambda request: None
        (done,) = watch("in", **options)
    assert len(judge.requests) == 25
    assert done.run.manifest.incomplete_reasons == ["Judging stopped at --max-calls 25, after 5 of 30 sessions."]


def test_the_calls_of_a_window_that_was_killed_count_against_the_days_cap(monkeypatch):
    write_archive(Path("in"), [Session([Turn(f"Question {n}")], start=ago(2)) for n in range(9)])
    Path("tracegrade.toml").write_text(
        '[judge]\nmodel = "openai:local"\nconcurrency = 1\nmax_calls = 6\n[scoring]\nevaluators = ["Helpfulness"]'
    )
    with JudgeServer() as judge:
        monkeypatch.setenv("OPENAI_BASE_URL", judge.url)
        judge.answer = lambda request: process.kill() if len(judge.requests) == 4 else None
        process = subprocess.Popen(
            [Path(sys.executable).with_name("tracegrade"), "watch", "in", "--since=3h", "--once"]
        )
        assert process.wait(120) == -signal.SIGKILL
        (done,) = watch("in", once=True)
    assert len(judge.requests) == 6
    assert done.run.manifest.incomplete_reasons == ["Judging stopped at --max-calls 6, after 5 of 9 sessions."]


def test_a_session_that_resumes_publishes_only_what_is_new(front, logs):
    resuming = Session([Turn("First"), Turn("Second", crashed=True)], id="back", start=ago(5), pause_seconds=7200)
    put_records(logs, "agent", records([resuming]))
    options = {"log_groups": ["agent"], "publish_to": ["scores"]}
    (first,) = watch(since=ago(6), until=ago(4), **options)
    (second,) = watch(until=ago(2), **options)
    assert (first.session_count, second.session_count) == (1, 1)
    events = [json.loads(each["message"]) for each in logs.filter_log_events(logGroupName="scores")["events"]]
    assert sorted(each["Check.TurnSucceeded"] for each in events if "Check.TurnSucceeded" in each) == [0, 1]

    pull(out="back", since=ago(1), log_groups=["scores"])
    query = "select evaluator, trace_id, status, value from scores order by all"
    assert tracegrade.run("back", report=False).sql(query).rows() == tracegrade.sql(query, run=second.run.name).rows()


def test_a_session_that_resumes_adds_to_amounts_and_is_in_other_metrics_once(front, logs, monkeypatch):
    """It resumes twice, with empty windows between. `late` has no value until the second turn."""
    resuming = Session([Turn("One"), Turn("Two"), Turn("Three")], id="back", start=ago(7.5), pause_seconds=7200)
    put_records(logs, "agent", records([resuming]))
    query = "select session_id, if(turn_count > 1, turn_count / 10, null) as value from sessions"
    Path("tracegrade.toml").write_text(f'[evaluators.late]\nlevel = "session"\nsql = "{query}"')
    notes = []
    progress = type("Notes", (type(SILENT),), {"note": staticmethod(notes.append)})()
    options = {"log_groups": ["agent"], "publish_to": ["scores"], "since": ago(8), "progress": progress}
    done = [window for hours in (7, 6.5, 5, 3) for window in watch(until=ago(hours), **options)]
    assert [window.session_count for window in done] == [1, 0, 1, 1]
    assert samples(logs, "Check.ModelCalls") == samples(logs, "Check.TurnAnswered") == [1, 1, 1]
    assert (samples(logs, "late"), samples(logs, "Check.ToolCalls")) == ([0.2], [0])
    assert "14 days" not in "".join(notes)
    pull(out="back", since=ago(1), log_groups=["scores"])
    query = "select value from scores where evaluator in ('Check.ModelCalls', 'late') order by evaluator"
    assert tracegrade.run("back", report=False).sql(query).rows() == [(3,), (0.3,)]


@pytest.mark.parametrize("lookback_hours", [8, 2.9])
def test_the_sum_of_each_amount_is_that_of_the_whole_sessions(front, logs, lookback_hours):
    """With the short lookback, the third turn's run no longer sees the first."""
    turns = [Turn("One", tools=[Tool("a"), Tool("b")]), Turn("Two"), Turn("Three", tools=[Tool("a"), Tool("c")])]
    Path("tracegrade.toml").write_text(f"[load]\nlookback_hours = {lookback_hours}")
    arrived = [Session(turns[:count], id="back", start=ago(7.5), pause_seconds=7200) for count in (1, 2, 3)]
    for session, hours in zip(arrived, (7, 4, 3), strict=True):
        write_archive(Path("in"), [session, Session(id="other", start=ago(5.4))])
        (done,) = watch("in", since=ago(8), until=ago(hours), publish_to=["scores"])
    assert tracegrade.sql("select turn_count from sessions", run=done.run.name).item() == 2 + (lookback_hours == 8)
    whole = tracegrade.run("in", report=False)
    totals = dict(whole.sql("select evaluator, sum(value) from scores group by evaluator").rows())
    for metric in METRICS:
        assert sum(samples(logs, metric.id)) == pytest.approx(totals[metric.id]), metric.id
        assert min(samples(logs, metric.id)) >= 0 < totals[metric.id]
    assert sorted(samples(logs, "Check.ModelCalls")) == [1, 1, 3, 3]


@pytest.mark.parametrize(("input_tokens", "sent"), [((100, None, 100), [120]), ((None, 100, 100), [])])
def test_nothing_is_added_to_an_amount_that_is_unknown(front, logs, input_tokens, sent):
    turns = [Turn(f"Question {n}", input_tokens=tokens) for n, tokens in enumerate(input_tokens)]
    for count, hours in enumerate((7, 4, 3), start=1):
        write_archive(Path("in"), [Session(turns[:count], id="back", start=ago(7.5), pause_seconds=7200)])
        watch("in", since=ago(8), until=ago(hours), publish_to=["scores"])
    assert (samples(logs, "Check.Tokens"), samples(logs, "Check.ModelCalls")) == (sent, [1, 1, 1])
    assert len(samples(logs, "Check.Cost")) == len(sent)


UNREADABLE = Fault(text="Hmm.")


@pytest.fixture
def judge(monkeypatch):
    Path("tracegrade.toml").write_text(
        '[judge]\nmodel = "openai:local"\nconcurrency = 1\n[scoring]\nevaluators = ["Helpfulness"]'
    )
    with JudgeServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


def judged():
    return tracegrade.sql(
        "select status, count(*) from scores where evaluator = 'Builtin.Helpfulness' group by all order by all"
    ).rows()


@pytest.mark.parametrize(
    ("fault", "count", "calls_a_try"),
    [
        (UNREADABLE, 2, 2),
        (UNREADABLE, 30, 20),
        (Fault(401), 30, 1),
    ],
)
def test_a_broken_judge_is_left_alone_and_its_sessions_wait(judge, cli, fault, count, calls_a_try):
    """The crashed session gets a score without a call, which must not pass for a sign of life."""
    asking = [Session([Turn(f"Question {n}")], start=ago(2)) for n in range(count)]
    write_archive(Path("in"), [*asking, Session([Turn(crashed=True)], start=ago(2))])
    judge.answer = lambda request: fault
    results = [cli("watch", "in", "--since", "3h", "--once") for _ in range(3)]
    assert [each.exit_code for each in results] == [4, 4, 4]
    assert len(judge.requests) == 2 * calls_a_try
    assert "Scoring has failed 2 times" in results[2].stderr
    assert "--retry-now" in results[2].stderr
    judge.answer = lambda request: None
    assert cli("watch", "in", "--once", "--retry-now").exit_code == 0
    assert judged() == [("scored", count + 1)]
    assert cli("watch", "in", "--once").exit_code == 0


def test_the_wait_doubles_up_to_a_limit_and_ends_with_a_verdict(judge, monkeypatch):
    write_archive(Path("in"), [Session(start=ago(2))])
    waits = []

    class Clock(datetime):
        @classmethod
        def now(cls, zone):
            return NOW + timedelta(hours=sum(waits))

    def sleep(seconds):
        waits.append(seconds / 3600)
        if len(waits) == 6:
            raise KeyboardInterrupt

    monkeypatch.setattr(back_off, "datetime", Clock)
    monkeypatch.setattr(watching, "time", SimpleNamespace(sleep=sleep))
    judge.answer = lambda request: UNREADABLE if len(waits) < 5 else None
    with pytest.raises(KeyboardInterrupt):
        watch("in", since=ago(3), interval_minutes=60)
    assert (waits, len(judge.requests), judged()) == ([1, 2, 4, 6, 6, 1], 6, [("scored", 1)])


def test_a_session_that_the_judge_cannot_score_waits_only_for_one_that_it_can(judge, front, logs):
    write_archive(Path("in"), [Session([Turn("Poison")], start=ago(12)), Session(start=ago(2))])
    judge.answer = lambda request: UNREADABLE if "Poison" in request.text else None
    with pytest.raises(TracegradeError, match="openai:local gave no verdict, and failed on 1 target"):
        watch("in", since=ago(13), until=ago(11), publish_to=["scores"])
    (done,) = watch("in", until=ago(1), publish_to=["scores"])
    assert (done.since, judged()) == (ago(13), [("error", 1), ("scored", 1)])
    assert samples(logs, "Check.TurnAnswered") == [1, 1]


def test_a_cap_that_failed_calls_used_up_lets_no_session_through_unjudged(judge):
    write_archive(Path("in"), [Session([Turn(f"Question {n}")], start=ago(2)) for n in range(2)])
    judge.answer = lambda request: UNREADABLE
    for message in ("gave no verdict", "the day's cap leaves no call"):
        with pytest.raises(TracegradeError, match=message):
            watch("in", since=ago(3), once=True, max_calls=2)
        judge.answer = lambda request: None
    watch("in", once=True, max_calls=4, retry_now=True)
    assert judged() == [("scored", 2)]


def stop_after_scoring(monkeypatch, count, **options):
    real, calls = watching._Watcher._score, []

    def score(*arguments):
        calls.append(real(*arguments))
        if len(calls) == count:
            raise KeyboardInterrupt
        return calls[-1]

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(watching._Watcher, "_score", score)
        watch("in", **options)


@pytest.mark.parametrize("stop_after", [None, 1, 2])
def test_a_window_that_grows_does_not_forget_the_calls_that_used_up_the_cap(judge, monkeypatch, stop_after):
    write_archive(Path("in"), [Session([Turn(f"Question {n}")], start=ago(10)) for n in range(2)])
    judge.answer = lambda request: UNREADABLE
    options = {"since": ago(11), "once": True, "max_calls": 2}
    if stop_after:
        stop_after_scoring(monkeypatch, stop_after, **options)
    with pytest.raises(TracegradeError, match=f"Scoring has failed {2 if stop_after == 2 else 1} time"):
        watch("in", **options)
    judge.answer = lambda request: None
    watch("in", once=True, max_calls=4, retry_now=True)
    assert judged() == [("scored", 2)]


@pytest.mark.parametrize(
    "fault",
    [Fault(400, "ValidationException", "The provided model identifier is invalid."), Fault(403, "ForbiddenException")],
    ids=lambda fault: fault.code,
)
def test_any_refusal_by_bedrock_is_a_broken_judge(judge, cli, monkeypatch, fault):
    Path("tracegrade.toml").write_text('[judge]\nmodel = "bedrock:model"\n[scoring]\nevaluators = ["Helpfulness"]')
    monkeypatch.setenv("AWS_ENDPOINT_URL", judge.url)
    write_archive(Path("in"), [Session(start=ago(2))])
    judge.answer = lambda request: fault
    assert [cli("watch", "in", "--since", "3h", "--once").exit_code for _ in range(4)] == [4] * 4
    assert len(judge.requests) == 2


def test_a_minimum_on_a_score_that_a_window_lacks_does_not_stop_the_watch():
    Path("tracegrade.toml").write_text("[scoring.minimums]\nquality = 0.8")
    write_archive(Path("in"), [Session(id="unrated", start=ago(2))])
    watch("in", since=ago(3), once=True)
    assert scored() == [("unrated", 1)]


def test_references_that_appear_later_do_not_have_each_try_score_again(monkeypatch):
    write_archive(Path("in"), [Session(id="first", start=ago(9)), Session(id="second", start=ago(2))])
    tries = []

    def on_window(done):
        Path("in/references.json").write_text('{"scenarios": [{"session_id": "second", "expected_trajectory": []}]}')

    def publish(run, *_, **__):
        tries.append(run.created_at)
        if len(tries) == 2:
            raise TracegradeError("down")

    monkeypatch.setattr(watching, "publish_run", publish)
    monkeypatch.setattr(watching, "time", SimpleNamespace(sleep=lambda seconds: None))
    watch("in", since=ago(10), until=ago(1), publish_to=["scores"], on_window=on_window)
    assert len(tries) == 3
    assert tries[1] == tries[2]


def test_a_bucket_that_fails_is_not_taken_for_a_broken_judge(judge, front, connect, tmp_path):
    s3 = connect("s3")
    s3.create_bucket(Bucket="outage")
    s3.upload_file(str(write_archive(tmp_path / "in", [Session(start=ago(2))]) / "spans.jsonl"), "outage", "in/spans")
    front.answer = lambda request: aws_error("Teapot", status=418)
    for _ in range(2):
        with pytest.raises(TracegradeError) as raised:
            watch("s3://outage/in/", since=ago(3), once=True)
        assert "Scoring has failed" not in str(raised.value)
    front.answer = lambda request: None
    watch("s3://outage/in/", once=True)
    assert judged() == [("scored", 1)]


@pytest.mark.parametrize("has_failed", [True, False])
def test_a_window_that_is_not_done_is_scored_by_the_new_evaluators(judge, monkeypatch, has_failed):
    write_archive(Path("in"), [Session([Turn(f"Question {n}")], start=ago(2)) for n in range(2)])
    if has_failed:
        judge.answer = lambda request: UNREADABLE
        with pytest.raises(TracegradeError, match="gave no verdict"):
            watch("in", since=ago(3), once=True)
        judge.answer = lambda request: None
    else:
        stop_after_scoring(monkeypatch, 1, since=ago(3), once=True)
    watch("in", once=True, retry_now=True, evaluators=["Correctness"])
    query = "select evaluator, status from scores where evaluator like 'Builtin.%'"
    assert tracegrade.sql(query).rows() == [("Builtin.Correctness", "scored")] * 2


@pytest.fixture(scope="module")
def choose(tmp_path_factory):
    folder = tmp_path_factory.mktemp("choice")
    chosen = [
        Session([Turn(tools=[Tool("refund")], attributes={"tenant/id": "acme", "retries": 3}), Turn()], id="a"),
        Session([Turn(attributes={"tenant/id": "it's; else", "retries": 10})], id="b", service="bank.DEFAULT"),
        *(Session(id=f"plain-{n}") for n in range(198)),
    ]
    result = tracegrade.run(write_archive(folder / "in", chosen), store=folder / "store", report=False)
    with result.run.connect() as db:
        yield lambda *filters, sample=None: SessionChoice.parse(filters, sample).among(db, SILENT)


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        (["turn_count >= 2"], ["a"]),
        (["trajectory=refund"], ["a"]),
        (["service.name ~ bank"], ["b"]),
        (['tenant/id="it\'s; else"'], ["b"]),
        (["retries>4"], ["b"]),
        (["retries==3.0"], ["a"]),
        (["session_id!~plain", "tenant/id!=acme"], ["b"]),
        (["absent=1"], []),
    ],
)
def test_filters_read_columns_and_attributes(choose, filters, kept):
    assert choose(*filters) == kept


def test_a_sample_is_a_stable_share(choose):
    tenth, half = choose(sample="10%"), choose(sample=0.5)
    assert 8 <= len(tenth) <= 32
    assert 80 <= len(half) <= 120
    assert set(tenth) < set(half)


def test_only_the_chosen_sessions_are_scored():
    write_archive(Path("in"), sessions())
    watch("in", since=ago(6), until=ago(1), filters=["turn_count>1"], sample="100%")
    assert scored() == [("across", 2)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["in", "--sample", "10"], "Did you mean 10%"),
        (["in", "--filter", "tenant"], "not a filter"),
        (["in", "--filter", "turn_count>many"], "must be a number"),
        (["in", "--log-group", "g"], "either"),
        (["in", "--name", "../x"], "cannot name"),
    ],
)
def test_mistakes_are_named(cli, options, message):
    result = cli("watch", *options)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("source", [["in"], ["--log-group", "quiet"]])
def test_a_source_with_nothing_in_it_yet_is_no_error(front, logs, cli, source):
    Path("in").mkdir()
    put_records(logs, "quiet", [])
    result = cli("watch", *source, "--once", "--publish", "scores")
    assert (result.exit_code, ": 0 sessions" in result.stdout) == (0, True), result.output
