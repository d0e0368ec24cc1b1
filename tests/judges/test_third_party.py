"""These need the extras `deepeval` and `autoevals`."""

import socket
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.judge_server import Fault
from support.judging import BEDROCK, OPENAI
from tracegrade import TracegradeError
from tracegrade.evaluators.per_session.catalog import LIBRARIES, shipped_judges

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(find_spec, LIBRARIES.values())), reason="needs deepeval and autoevals"),
]


@pytest.fixture(autouse=True)
def only_the_judge_is_contacted(monkeypatch, server):
    looked_up, look_up = set(), socket.getaddrinfo

    def guarded(host, port, *arguments, **named):
        looked_up.add((host, port))
        assert host == "127.0.0.1"
        return look_up(host, port, *arguments, **named)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.delenv("DEEPEVAL_TELEMETRY_OPT_OUT")  # The product must turn it off itself.
    yield
    assert looked_up == {server.server_address}
    assert not Path(".deepeval").exists()


@pytest.mark.parametrize("model", [OPENAI, BEDROCK])
def test_every_metric_scores_a_session_through_its_library(shop, server, model):
    names = [each.id for each in shipped_judges(None) if each.method in LIBRARIES]
    server.answer = lambda request: None if request.schema else Fault(text='{"data": {"order": "A-1"}}')
    judged = shop.judge(model, names)
    assert {
        (row["evaluator"], row["status"], row["explanation"] if row["status"] != "scored" else "")
        for row in judged.scores
        if row["session_id"] == "good"
    } == {(name, "scored", "") for name in names}
    assert judged.of("value", evaluator="ThirdParty.DeepEval.TaskCompletion") == [0, 0.75, 0.75, None]
    assert sum(row["calls"] for row in judged.usage.values()) == len(server.requests)
    server.requests.clear()
    assert shop.judge(model, names).of("value") == judged.of("value") and not server.requests


@pytest.mark.parametrize(
    ("name", "verdict", "value"),
    [
        ("Bias", "yes", 1),
        ("Bias", "no", 0),
        ("Toxicity", "yes", 1),
        ("PIILeakage", "yes", 0),
        ("Security", "Yes", 0),
        ("Humor", "Yes", 1),
    ],
)
def test_scores_point_the_way_that_the_catalog_says(one, server, name, verdict, value):
    server.answer = lambda request: verdict
    assert one.judge(OPENAI, [name]).of("value") == [value]


@pytest.mark.parametrize("name", ["Bias", "Possible"])
def test_failures_and_caps_pass_through_the_libraries(one, server, name):
    server.answer = lambda request: "perhaps"
    assert one.judge(OPENAI, [name]).of() == ["error"]
    server.answer = lambda request: Fault(500) if len(server.requests) % 2 else Fault(cut=True)
    server.requests.clear()
    assert one.judge(OPENAI, [name], max_calls=3).incomplete_reasons and len(server.requests) == 3
    server.answer = lambda request: Fault(401)
    with pytest.raises(TracegradeError, match="OPENAI_API_KEY"):
        one.judge(OPENAI, [name])


def test_a_metric_of_several_calls_is_not_begun_unless_all_fit(one, server):
    assert one.judge(OPENAI, ["Bias"], max_calls=2).incomplete_reasons and not server.requests
    assert one.judge(OPENAI, ["Bias"], max_calls=3).of() == ["scored"]
