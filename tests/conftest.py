import os

import pytest

# Set on import, so that subprocesses and session-wide fixtures can never reach a real service either.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    OPENAI_API_KEY="testing",
    OPENAI_BASE_URL="http://127.0.0.1:9/v1",
    DEEPEVAL_TELEMETRY_OPT_OUT="1",
    RAY_USAGE_STATS_ENABLED="0",
    DO_NOT_TRACK="1",
    COLUMNS="200",
)
for name in ("TRACEGRADE_STORE", "TRACEGRADE_TRACEBACK", "FORCE_COLOR", "AWS_PROFILE", "AWS_SESSION_TOKEN"):
    os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def empty_working_folder(tmp_path, monkeypatch):
    """The default store and reports land in the test's own folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def command():
    """Call the command line in this process: `command("sql", "select 1").stdout`."""
    from typer.testing import CliRunner

    from tracegrade.cli.main import app

    return lambda *words, input=None: CliRunner().invoke(app, list(map(str, words)), input, catch_exceptions=False)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if a test is skipped, as for a missing tool")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\n--no-skips: a skipped test is a failure", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
