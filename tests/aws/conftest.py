from functools import cache

import boto3
import pytest
from typer.testing import CliRunner

from aws.servers import serving
from support.moto_server import moto_server
from tracegrade.cli.main import app


@pytest.fixture(scope="module")
def moto():
    with moto_server() as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def connect(moto):
    """Clients that reach moto directly, for setting up and for looking."""
    session = boto3.Session()
    return cache(lambda service: session.client(service, endpoint_url=moto))


@pytest.fixture
def logs(connect):
    client = connect("logs")
    yield client
    for group in client.describe_log_groups()["logGroups"]:
        client.delete_log_group(logGroupName=group["logGroupName"])


@pytest.fixture
def front(moto, monkeypatch):
    """What tracegrade takes for AWS. Set its `answer` to disturb requests."""
    with serving(behind=moto) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server


@pytest.fixture
def cli():
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)))
