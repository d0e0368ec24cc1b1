import pytest
from support.judge_server import JudgeServer


@pytest.fixture
def server(monkeypatch):
    with JudgeServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server
