import base64
import gzip
import json
import re
import threading
from pathlib import Path
from urllib.parse import parse_qs, quote

import pytest

import tracegrade
from aws.servers import (
    AGENT_GROUP,
    RUNTIME_ARN,
    RUNTIME_ID,
    SESSION_HEADER,
    aws_error,
    put_records,
    serving,
    traced_turn,
)
from tracegrade.aws import invoke
from tracegrade.aws.invoking import NO_TRACE, sign_in
from tracegrade.errors import TracegradeError, UsageError

SECRET = "marker0secret0marker0secret"
COLD = aws_error("RuntimeClientError", "Runtime initialization time exceeded", 424)
WRITING = threading.Lock()


def prepare(folder, scenarios, metadata=None, wait=0):
    """`scenarios` maps each id to its prompts."""
    rows = [
        {"scenario_id": name, "turns": [{"input": p} for p in prompts], "expected_trajectory": ["get_order"],
         "metadata": (metadata or {}).get(name, {})}
        for name, prompts in scenarios.items()
    ]  # fmt: skip
    (folder / "dataset.json").write_text(json.dumps({"scenarios": rows}))
    (folder / "spans.jsonl").touch()
    settings = f"retry_seconds = 0\nattempts = 3\nquiet_seconds = 0.01\nwait_seconds = {wait}\ntimeout_seconds = 5"
    (folder / "tracegrade.toml").write_text(f"[aws.invoke]\n{settings}")


def export(spans, folder=Path()):
    with WRITING, (folder / "spans.jsonl").open("a") as file:
        file.write("".join(json.dumps(span) + "\n" for span in spans))


def working_agent(request):
    export(traced_turn(request, attributes={"http.request.header": request.headers["Authorization"]}))
    return 200, {"result": "Done."}


def call(cli, url, *options):
    return cli("invoke", "dataset.json", "--url", url, "--telemetry", "spans.jsonl", "--out", "out", *options)


def assert_nothing_leaked(result):
    written = [gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in Path("out").glob("*")]
    assert SECRET.encode() not in b"".join([result.output.encode(), *written])


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """One pass over an agent that has a different trouble for each prompt."""
    folder, tries = tmp_path_factory.mktemp("troubled"), []
    names = ["fine", "cold", "frozen", "crash", "crash-after-answer", "untraced", "renamed", "denied", "let-in"]
    scenarios = {name: [name] for name in names} | {
        "주문 확인": ["fine", {"prompt": "fine", "locale": "ko"}],
        "midway": ["fine", "error", "fine"],
        "own-ids": ["own-ids", "own-ids"],
    }
    prepare(folder, scenarios, {name: {"expected_status": 403} for name in ("denied", "let-in")})

    def agent(request):
        tries.append(prompt := request.json["prompt"])
        if prompt == "frozen" or (prompt == "cold" and tries.count("cold") < 3):
            return COLD
        if prompt not in ("untraced", "error", "denied"):
            session_id = "default" if prompt == "renamed" else None
            turn = traced_turn(
                request, session_id=session_id, follows_traceparent=prompt != "own-ids", crashed=prompt == "crash"
            )
            export(turn, folder)
        if prompt == "crash":
            return aws_error("RuntimeClientError", "Received error (500) from runtime.", 424)
        return {"error": 500, "crash-after-answer": 500, "denied": 403}.get(prompt, 200), {}

    with serving(agent) as server:
        telemetry, config = [folder / "spans.jsonl"], folder / "tracegrade.toml"
        result = invoke(folder / "dataset.json", out=folder / "out", url=server.url, telemetry=telemetry, config=config)
    return result, tracegrade.run(folder / "out", store=folder / "store", report=False), server.requests


def test_every_failure_is_reported(troubled):
    result, _, _ = troubled
    assert result.exit_code == 1
    assert {failure.scenario_id: failure.reason for failure in result.failures} == {
        "frozen": "HTTP 424 after 3 tries",
        "crash": "HTTP 500 from the agent",
        "crash-after-answer": "HTTP 500",
        "untraced": NO_TRACE,
        "let-in": "HTTP 200, where the scenario expects HTTP 403",
        "midway": "HTTP 500",
    }


def test_failures_are_failed_turns_not_a_smaller_sample(troubled):
    _, run, _ = troubled
    query = (
        "select scenario_id, list(failed order by turn_index) from turns join sessions using (session_id) group by all"
    )
    assert dict(run.sql(query).rows()) == {
        **{name: [False] for name in ["fine", "cold", "renamed", "denied"]},
        **{name: [True] for name in ["frozen", "crash", "crash-after-answer", "untraced", "let-in"]},
        **{name: [False, False] for name in ["주문 확인", "own-ids"]},
        "midway": [False, True, True],
    }
    assert (run.session_count, set(run.sessions["service"])) == (12, {"shop.DEFAULT"})
    in_order = run.summary.filter(evaluator="Builtin.TrajectoryInOrderMatch")
    assert in_order["scored"].item() == 12


def test_requests_follow_the_runtimes_contract(troubled):
    _, _, requests = troubled
    prompts = [request.json["prompt"] for request in requests]
    assert (prompts.count("cold"), prompts.count("crash"), prompts.count("fine")) == (3, 1, 4)
    assert {"prompt": "fine", "locale": "ko"} in [request.json for request in requests]
    assert {request.path for request in requests} == {"/invocations"}
    for request in requests:
        assert re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_-]{32,99}", request.headers[SESSION_HEADER])


def test_another_session_id_is_reported(troubled):
    ((sent, found),) = troubled[0].recorded_ids.items()
    assert (sent.startswith("renamed-"), found) == (True, "default")


@pytest.mark.slow
@pytest.mark.parametrize("status", [500, 200], ids=["failed calls", "lost traces"])
def test_compare_blocks_an_agent_that_leaves_no_trace_of_most_scenarios(cli, status):
    prepare(Path(), {f"case{n}": [f"Question {n}"] for n in range(10)})
    with serving(working_agent) as agent:
        assert call(cli, agent.url, "--trials", 2, "--out", "before").exit_code == 0
        agent.answer = lambda request: working_agent(request) if request.json["prompt"] < "Question 2" else (status, {})
        assert call(cli, agent.url, "--trials", 2, "--out", "after").exit_code == 1
    assert cli("compare", "before", "after").exit_code == 1


@pytest.mark.slow
def test_telemetry_that_comes_late_and_in_parts_is_waited_for(monkeypatch):
    prepare(Path(), {"a": ["Hello"]}, wait=60)
    held = []

    def agent(request):
        held.extend(traced_turn(request))
        return 200, {}

    def deliver_one(seconds):
        export([held.pop(0)] if held else [])

    monkeypatch.setattr("tracegrade.aws.invoking.telemetry.time.sleep", deliver_one)
    with serving(agent) as server:
        assert invoke("dataset.json", out="out", url=server.url, telemetry=["spans.jsonl"]).exit_code == 0
    assert len(gzip.decompress(Path("out/spans.jsonl.gz").read_bytes()).splitlines()) == 4


@pytest.mark.slow
def test_a_runtime_is_found_by_name_and_called_by_iam(front, logs, cli):
    prepare(Path(), {"a": ["Hello"]})
    put_records(logs, AGENT_GROUP, [])
    put_records(logs, AGENT_GROUP.replace("DEFAULT", "prod"), [])
    invocations = f"/runtimes/{quote(RUNTIME_ARN, safe='')}/invocations?qualifier=DEFAULT"

    def runtime(request):
        if request.path == "/runtimes/":
            named = {"agentRuntimeArn": RUNTIME_ARN, "agentRuntimeId": RUNTIME_ID, "agentRuntimeName": "shop"}
            return 200, {"agentRuntimes": [named]}
        if request.path != invocations:
            return None
        assert re.match(r"AWS4-HMAC-SHA256 .*/bedrock-agentcore/", request.headers["Authorization"])
        if sum(each.path == invocations for each in front.requests) == 1:
            return COLD
        with WRITING:
            put_records(logs, AGENT_GROUP, traced_turn(request))
        return 200, {}

    front.answer = runtime
    result = cli("invoke", "dataset.json", "--agent", "shop", "--trials", 2, "--out", "out")
    assert (result.exit_code, result.stdout.splitlines()[0]) == (0, "2 sessions played, 0 failed."), result.output
    assert {each.json["logGroupName"] for each in front.asked("FilterLogEvents")} == {AGENT_GROUP}
    result = cli("invoke", "dataset.json", "--agent", RUNTIME_ARN, "--qualifier", "prd", "--out", "misspelt")
    assert result.exit_code == 2 and "DEFAULT, prod" in result.stderr

    front.answer = lambda request: (
        aws_error("ExpiredTokenException", status=403) if request.path == invocations else None
    )
    result = cli("invoke", "dataset.json", "--agent", RUNTIME_ARN, "--out", "again")
    assert result.exit_code == 2
    assert "credentials are expired" in result.stderr


@pytest.mark.slow
def test_a_passing_failure_of_cloudwatch_does_not_lose_the_calls(front, logs):
    prepare(Path(), {"a": ["Hello"]}, wait=60)
    put_records(logs, "g", [])
    failures = []

    def agent(request):
        put_records(logs, "g", traced_turn(request))
        failures.append(aws_error("Teapot", status=418))
        return 200, {}

    front.answer = lambda request: failures.pop() if failures else None
    with serving(agent) as server:
        result = invoke("dataset.json", url=server.url, log_groups=["g"], out="out")
    assert (result.exit_code, result.traced_turns, len(server.requests), failures) == (0, 1, 1, [])


def test_a_machine_signs_in_once_and_calls_the_runtime_with_its_token(cli, monkeypatch):
    prepare(Path(), {"a": ["Hello"], "b": ["Hello"]})
    monkeypatch.setenv("TRACEGRADE_CLIENT_SECRET", f"{SECRET}\n")
    granting = serving(lambda request: (200, {"access_token": f"access-{SECRET}", "expires_in": 3600}))
    with granting as cognito, serving(working_agent) as runtime:
        monkeypatch.setenv("AWS_ENDPOINT_URL", runtime.url)
        options = ["--token-url", f"{cognito.url}/oauth2/token", "--client-id", "ci", "--oauth-scope", "agent/invoke"]
        result = cli(
            "invoke", "dataset.json", "--agent", RUNTIME_ARN, "--telemetry", "spans.jsonl", "--out", "out", *options
        )
    assert result.exit_code == 0, result.output
    (grant,) = cognito.requests
    assert parse_qs(grant.body.decode()) == {"grant_type": ["client_credentials"], "scope": ["agent/invoke"]}
    assert base64.b64decode(grant.headers["Authorization"].removeprefix("Basic ")).decode() == f"ci:{SECRET}"
    assert {(request.path, request.headers["Authorization"]) for request in runtime.requests} == {
        (f"/runtimes/{quote(RUNTIME_ARN, safe='')}/invocations?qualifier=DEFAULT", f"Bearer access-{SECRET}")
    }
    assert SECRET in Path("spans.jsonl").read_text()
    assert_nothing_leaked(result)


def test_a_token_goes_to_no_redirect_target_and_into_no_message(cli, monkeypatch):
    prepare(Path(), {"a": ["Hello"]})
    monkeypatch.setenv("TRACEGRADE_CLIENT_SECRET", SECRET)
    with serving(lambda request: (200, {})) as elsewhere:
        moved = 302, {"echo": SECRET}, {"Location": elsewhere.url}
        with serving(lambda request: (200, {"access_token": SECRET}) if request.path == "/token" else moved) as server:
            refused = call(cli, server.url, "--client-id", "ci", "--token-url", f"{server.url}/moved?key={SECRET}")
            result = call(cli, server.url, "--client-id", "ci", "--token-url", f"{server.url}/token")
    assert (refused.exit_code, result.exit_code, elsewhere.requests) == (2, 4, [])
    assert "HTTP 302" in result.stdout
    assert_nothing_leaked(refused)
    assert_nothing_leaked(result)


def test_a_token_is_renewed_before_it_expires():
    granted = iter([("first", 0), ("second", 3600)])
    token = sign_in.Token(lambda: next(granted), sign_in.Secrets())
    assert [token.current() for _ in range(3)] == ["first", "second", "second"]


@pytest.fixture
def users(front, connect):
    """Two users in Secrets Manager, behind a Cognito that rotates refresh tokens. Gives a user's saved token."""
    manager = connect("secretsmanager")
    ids = {name: f"tracegrade/test-users/{name}" for name in ("viewer", "admin")}
    valid = {f"{name}.{SECRET}" for name in ids}
    for name, secret_id in ids.items():
        saved = {"refresh_token": f"{name}.{SECRET}", "client_id": "app", "note": "kept"}
        manager.create_secret(Name=secret_id, SecretString=json.dumps(saved))

    def cognito(request):
        if request.operation != "GetTokensFromRefreshToken":
            return None
        if (used := request.json["RefreshToken"]) not in valid:
            return aws_error("NotAuthorizedException", f"Refresh Token {used} has expired")
        valid.symmetric_difference_update({used, f"{used}.next"})
        return 200, {
            "AuthenticationResult": {"AccessToken": f"as-{used}", "RefreshToken": f"{used}.next", "ExpiresIn": 3600}
        }

    front.answer = cognito
    yield lambda name: json.loads(manager.get_secret_value(SecretId=ids[name])["SecretString"])
    for secret_id in ids.values():
        manager.delete_secret(SecretId=secret_id, ForceDeleteWithoutRecovery=True)


def test_each_scenario_runs_as_its_user_and_rotated_tokens_are_saved(users, cli):
    prepare(Path(), {"look": ["look"], "refund": ["refund"]}, {"refund": {"test_user": "admin"}})
    with serving(working_agent) as agent:
        result = call(cli, agent.url, "--user", "viewer", "--trials", 3)
    assert result.exit_code == 0, result.output
    assert {(request.json["prompt"], request.headers["Authorization"]) for request in agent.requests} == {
        ("look", f"Bearer as-viewer.{SECRET}"),
        ("refund", f"Bearer as-admin.{SECRET}"),
    }
    assert users("admin") == {"refresh_token": f"admin.{SECRET}.next", "client_id": "app", "note": "kept"}
    assert_nothing_leaked(result)


def test_an_unsaved_or_expired_refresh_token_gives_the_remedy(users, front):
    cognito = front.answer
    front.answer = lambda request: (
        aws_error("AccessDeniedException") if request.operation == "PutSecretValue" else cognito(request)
    )
    token = sign_in.user_token("tracegrade/test-users/viewer", {}, sign_in.Secrets())
    for cause in ("PutSecretValue.*old token is spent", "has expired"):
        with pytest.raises(TracegradeError, match=f"{cause}.*Sign the user in again.*test-users/viewer") as raised:
            token.current()
        assert SECRET not in str(raised.value)


def test_credentials_are_not_sent_unencrypted():
    with pytest.raises(UsageError, match="unencrypted"):
        sign_in.machine_token("http://auth.invalid/token", "ci", SECRET, [], sign_in.Secrets())


@pytest.mark.parametrize(
    ("metadata", "options", "message"),
    [
        ({"testUser": "admin"}, [], "Did you mean 'test_user'"),
        ({"test_user": "../prod"}, [], "cannot name a test user"),
        ({"expected_status": "denied"}, [], "such as 403"),
        ({}, ["--client-id", "ci"], "TRACEGRADE_CLIENT_SECRET"),
        ({}, ["--out", "."], "not empty"),
        ({}, ["--telemetry", "spnas.jsonl"], "does not exist"),
        ({}, ["--trials", 0], "at least 1"),
    ],
)
def test_mistakes_are_named_before_any_call(cli, metadata, options, message):
    prepare(Path(), {"a": ["Hello"]}, {"a": metadata})
    with serving(working_agent) as agent:
        result = call(cli, agent.url, *options)
    assert (result.exit_code, agent.requests) == (2, [])
    assert message in result.stderr
