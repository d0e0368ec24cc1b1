import json

import pytest

from support.judge_server import JudgeServer
from support.judging import Loaded, numbered_sessions
from support.telemetry import Session, Tool, Turn, object_schema


@pytest.fixture
def server(monkeypatch):
    with JudgeServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server


@pytest.fixture(scope="session")
def one(tmp_path_factory):
    return Loaded(tmp_path_factory.mktemp("one"), numbered_sessions(1))


@pytest.fixture(scope="session")
def many(tmp_path_factory):
    """Thirty sessions of two turns."""
    return Loaded(tmp_path_factory.mktemp("many"), numbered_sessions(30, turns=2))


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A session with ground truth and a sub-agent, one that crashed, and one without text."""
    folder = tmp_path_factory.mktemp("shop")
    research = Tool("research", {"topic": "delays"}, "A strike", sub_agent=Turn("Why?", "A strike", [Tool("search")]))
    steps = [[Tool("get_order", {"id": "A-1"}, {"state": "late"}), Tool("get_user", result="Ann")], research]
    sessions = [
        Session(
            [Turn("Where is A-1?", "It is late.", steps), Turn("Thanks", '{"ok": true}')],
            id="good",
            system_prompt="You work for the shop.",
            declared_tools={"get_order": object_schema(id="string"), "get_user": {}, "research": {}, "refund": {}},
        ),
        Session([Turn("Refund me", crashed=True)], id="crashed"),
        Session([Turn(tools=[Tool("get_order")], content_recorded=False)], id="silent"),
    ]
    truth = {
        "assertions": [{"text": "Looks up the order"}],
        "turns": [{"input": {"prompt": "Where is A-1?"}, "expectedResponse": {"text": "Late, by a strike"}}],
    }
    references = folder / "references.json"
    references.write_text(json.dumps([{"sessionId": "good", "groundTruth": {"inline": truth}}]))
    return Loaded(folder, sessions, references=references)
