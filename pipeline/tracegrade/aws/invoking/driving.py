"""Playing scenarios to the agent, one session for each trial."""

import re
import secrets
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

import orjson

from tracegrade.aws.invoking.endpoints import Endpoint, Message, Reply
from tracegrade.aws.invoking.scripts import Script
from tracegrade.progress import Progress
from tracegrade.settings.aws import InvokeSettings

LONGEST_PAUSE_SECONDS = 30


@dataclass
class Call:
    """One turn, as the caller saw it."""

    prompt: str
    message: Message  # Of the last try.
    start_ns: int
    end_ns: int
    status: int | None = None
    failure: str | None = None
    turned_away: list[str] = field(default_factory=list)  # The trace ids of earlier tries.

    @property
    def was_answered(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


@dataclass(frozen=True)
class Trial:
    script: Script
    session_id: str
    calls: list[Call]


def drive(
    scripts: Sequence[Script],
    trials: int,
    endpoints: Mapping[str | None, Endpoint],
    settings: InvokeSettings,
    progress: Progress,
) -> list[Trial]:
    """`endpoints` are by test user."""
    stop = threading.Event()
    with progress.task("Calling the agent", len(scripts) * trials) as advance:
        with ThreadPoolExecutor(settings.concurrency) as pool:
            try:
                plays = [pool.submit(_play, s, endpoints[s.user], settings, stop) for s in list(scripts) * trials]
                for play in as_completed(plays):
                    play.result()
                    advance(1)
            finally:
                stop.set()
        return [play.result() for play in plays]


def _play(script: Script, endpoint: Endpoint, settings: InvokeSettings, stop: threading.Event) -> Trial:
    # The runtime's ids are at most 100 of these characters. The references tie each to its scenario.
    label = re.sub(r"[^A-Za-z0-9_-]+", "-", script.scenario_id).lstrip("-_")[:63] or "scenario"
    trial = Trial(script, f"{label}-{uuid.uuid4()}", [])
    for given in script.inputs:
        payload = orjson.dumps({"prompt": given} if isinstance(given, str) else given)
        now = time.time_ns()
        call = Call(given if isinstance(given, str) else payload.decode(), _message(trial, payload), now, now)
        if stop.is_set() or any(earlier.failure for earlier in trial.calls):
            call.failure = "not sent, because an earlier turn failed"
        else:
            reply = _send(trial, call, endpoint, settings, stop)
            call.status, call.end_ns = reply.status, time.time_ns()
            if script.expected_status and reply.status != script.expected_status:
                call.failure = f"{reply.outcome}, where the scenario expects HTTP {script.expected_status}"
            elif not script.expected_status and not call.was_answered:
                call.failure = reply.outcome + (f" after {len(call.turned_away) + 1} tries" if call.turned_away else "")
        trial.calls.append(call)
    return trial


def _send(trial: Trial, call: Call, endpoint: Endpoint, settings: InvokeSettings, stop: threading.Event) -> Reply:
    pause = settings.retry_seconds
    while (reply := endpoint(call.message)).try_again and reply.status != trial.script.expected_status:
        if len(call.turned_away) + 1 == settings.attempts or stop.wait(pause):
            break
        pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
        call.turned_away.append(call.message.trace_id)
        call.message, call.start_ns = _message(trial, call.message.payload), time.time_ns()
    return reply


def _message(trial: Trial, payload: bytes) -> Message:
    """The trace id starts with the time, as X-Ray's do."""
    return Message(trial.session_id, f"{int(time.time()):08x}{secrets.token_hex(12)}", secrets.token_hex(8), payload)
