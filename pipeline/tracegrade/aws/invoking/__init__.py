"""`invoke`: drive a live agent through a dataset, and leave an archive that `run` reads."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tracegrade.aws.files import make_private_folder
from tracegrade.aws.invoking.archive import misfiled_traces, write_archive
from tracegrade.aws.invoking.driving import Trial, drive
from tracegrade.aws.invoking.endpoints import Endpoint, Runtime, invocations_url, over_http
from tracegrade.aws.invoking.scripts import read_scripts, write_references
from tracegrade.aws.invoking.sign_in import CLIENT_SECRET_VARIABLE, Secrets, Token, machine_token, user_token
from tracegrade.aws.invoking.telemetry import Arrived, Telemetry
from tracegrade.aws.log_groups import Agent, region_of
from tracegrade.aws.pulling.reader import LogReader
from tracegrade.errors import TracegradeError, UsageError
from tracegrade.progress import SILENT, Progress
from tracegrade.report.text import plural
from tracegrade.settings import Settings, load_settings
from tracegrade.settings.aws import InvokeSettings
from tracegrade.settings.faults import overridden

NO_TRACE = "the agent answered, but its trace never came"


@dataclass(frozen=True)
class FailedSession:
    scenario_id: str
    session_id: str
    reason: str


@dataclass(frozen=True)
class InvokeResult:
    folder: Path
    session_count: int
    failures: list[FailedSession]
    recorded_ids: dict[str, str]  # The agent's own `session.id`, by the id sent, where they differ.
    traced_turns: int

    @property
    def exit_code(self) -> int:
        """1 if a session failed. 4 if besides no turn was traced, which points at the set-up rather than the agent."""
        return 0 if not self.failures else 1 if self.traced_turns else TracegradeError.exit_code


def invoke(
    dataset: str | Path,
    *,
    out: str | Path,
    agent: str | None = None,
    qualifier: str = "DEFAULT",
    url: str | None = None,
    trials: int = 1,
    log_groups: Sequence[str] = (),
    telemetry: Sequence[str | Path] = (),
    user: str | None = None,
    token_url: str | None = None,
    client_id: str | None = None,
    oauth_scopes: Sequence[str] = (),
    concurrency: int | None = None,
    wait_seconds: float | None = None,
    config: str | Path | Settings | None = None,
    progress: Progress = SILENT,
) -> InvokeResult:
    """Play each scenario `trials` times to an AgentCore runtime (`agent`) or an endpoint (`url`).

    Telemetry is read from `log_groups` and `telemetry` (files, folders or s3:// prefixes), or else from the agent's own
    groups. A failed call or a missing trace is not an exception: it is a failed turn in the archive.
    """
    settings, folder = load_settings({"config": config}), Path(out)
    own = overridden(settings.aws.invoke, concurrency=concurrency, wait_seconds=wait_seconds)
    if not (agent or url):
        raise UsageError("say what to call, with --agent NAME or --url URL.")
    if not (agent or log_groups or telemetry):
        raise UsageError("say where the agent's traces arrive, with --log-group GROUP or --telemetry PATH.")
    if trials < 1:
        raise UsageError("--trials must be at least 1.")
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise UsageError(f"{folder} is not empty, and its files would mix with the new ones. Choose another --out.")
    scripts, secrets = read_scripts(Path(dataset), user, progress), Secrets()
    runtime = Agent.parse(agent) if agent else None
    machine = _machine(token_url, client_id, oauth_scopes, secrets)
    tokens = {
        name: user_token(own.test_user_prefix + name, region_of(runtime), secrets) if name else machine
        for name in dict.fromkeys(script.user for script in scripts)
    }
    endpoints = _endpoints(url, runtime, qualifier, tokens, own)
    # The runtime's other endpoints may serve production, which is neither needed nor always permitted.
    own_groups = (
        replace(runtime, endpoint=None if url else qualifier) if runtime and not (log_groups or telemetry) else None
    )
    reader = LogReader(log_groups, own_groups, settings) if log_groups or own_groups else None
    with TemporaryDirectory(prefix="tracegrade-") as scratch:
        traces = Telemetry(list(map(str, telemetry)), reader, Path(scratch), settings.load, own)
        # Whatever can be wrong with the set-up should show before the agent's first paid call.
        with traces.look([]):
            make_private_folder(folder)
        for token in filter(None, tokens.values()):
            token.current()
        played = drive(scripts, trials, endpoints, own, progress)
        with traces.wait(played, progress) as arrived:
            failures = _failures(played, arrived)
            services = Counter(turn.service for turn in arrived.turns.values() if turn.service)
            service = max(
                services, key=services.__getitem__, default=f"{runtime.name}.{qualifier}" if runtime else "agent"
            )
            write_references(folder / "references.json", [(trial.session_id, trial.script) for trial in played])
            write_archive(folder / "spans.jsonl.gz", played, arrived, service, secrets)
    misfiled = misfiled_traces(played, arrived)
    recorded = dict(misfiled[turn.trace_id] for turn in arrived.turns.values() if turn.trace_id in misfiled)
    recorded = {sent: secrets.struck_from(found) for sent, found in recorded.items()}
    _warn(recorded, arrived, progress)
    return InvokeResult(folder, len(played), failures, recorded, len(arrived.turns))


def _machine(token_url: str | None, client_id: str | None, scopes: Sequence[str], secrets: Secrets) -> Token | None:
    if not (token_url or client_id or scopes):
        return None
    if not (token_url and client_id and (client_secret := os.environ.get(CLIENT_SECRET_VARIABLE, "").strip())):
        raise UsageError(f"machine credentials need --token-url, --client-id and ${CLIENT_SECRET_VARIABLE}.")
    return machine_token(token_url, client_id, client_secret, scopes, secrets)


def _endpoints(
    url: str | None, agent: Agent | None, qualifier: str, tokens: dict[str | None, Token | None], own: InvokeSettings
) -> dict[str | None, Endpoint]:
    if url or not agent:
        return {name: over_http(invocations_url(url or ""), token, own) for name, token in tokens.items()}
    runtime = Runtime(agent, qualifier, own)
    return {name: over_http(runtime.url, token, own) if token else runtime.by_iam for name, token in tokens.items()}


def _failures(trials: Sequence[Trial], arrived: Arrived) -> list[FailedSession]:
    """Each failed session, with its first reason. A call without its trace is marked as failed here."""
    failed = []
    for trial in trials:
        for call in trial.calls:
            if call.was_answered and call.message.trace_id not in arrived.turns:
                call.failure = call.failure or NO_TRACE
        if reason := next((call.failure for call in trial.calls if call.failure), None):
            failed.append(FailedSession(trial.script.scenario_id, trial.session_id, reason))
    return failed


def _warn(recorded: dict[str, str], arrived: Arrived, progress: Progress) -> None:
    if recorded:
        sent, found = next(iter(recorded.items()))
        progress.note(
            f"In {plural(len(recorded), 'session')} the agent's session.id differs from the id sent: {sent} was "
            f"recorded {'without one' if found.startswith('trace:') else f'as {found}'}. The archive uses the ids "
            "sent, but in production such turns are grouped wrongly. Set session.id from the runtime's session id."
        )
    if partial := sum(not turn.has_ending for turn in arrived.turns.values()):
        progress.note(
            f"{plural(partial, 'turn')} arrived only in part. For the cause, run `tracegrade doctor` on them."
        )
