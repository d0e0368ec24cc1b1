"""Waiting for the traces of the calls. The pipeline itself reads them, so they are whole when `run` would find so."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tracegrade import reconstruct
from tracegrade.aws.invoking.driving import Trial
from tracegrade.aws.pulling.folder import drop_before
from tracegrade.aws.pulling.reader import LogReader
from tracegrade.errors import TracegradeError, UsageError
from tracegrade.progress import SILENT, Progress
from tracegrade.settings import Settings
from tracegrade.settings.aws import InvokeSettings
from tracegrade.settings.load import LoadSettings
from tracegrade.store import Database, Store, read_sql

CLOCK_SKEW = timedelta(minutes=5)


@dataclass(frozen=True)
class Trace:
    trace_id: str
    session_id: str
    record_count: int
    service: str | None
    is_turn: bool
    failed: bool
    has_ending: bool
    start_ns: int
    end_ns: int


@dataclass(frozen=True)
class Arrived:
    """The traces of the calls, so far. `db` holds them as `own_traces`."""

    db: Database
    traces: list[Trace]
    turns: dict[str, Trace]  # By the trace id that the call sent.


class Telemetry:
    def __init__(
        self, sources: Sequence[str], reader: LogReader | None, scratch: Path, load: LoadSettings, own: InvokeSettings
    ) -> None:
        self._sources, self._reader, self._scratch = list(sources), reader, scratch
        self._since = datetime.now(UTC) - CLOCK_SKEW
        load = LoadSettings(scopes=load.scopes, memory=load.memory, since=self._since, lookback_hours=0)
        self._settings, self._wait = Settings(load=load), own.wait_seconds
        on_aws = reader or any("://" in source for source in sources)
        self._quiet = own.quiet_seconds or (30 if on_aws else 6)

    @contextmanager
    def look(self, trials: Sequence[Trial]) -> Iterator[Arrived]:
        sources, calls = self._sources, [call for trial in trials for call in trial.calls]
        if self._reader:
            pulled, until = self._scratch / "pulled", datetime.now(UTC) + CLOCK_SKEW
            drop_before(pulled, until)  # Any stretch may have gained events since the last look.
            self._reader.fill(pulled, self._since, until)
            sources = [*sources, str(pulled)]
        sent = [trace_id for call in calls for trace_id in (call.message.trace_id, *call.turned_away)]
        with Store(self._scratch / "store", self._settings.load.memory).drafting("invoke") as draft:
            reconstruct.load(draft, sources, self._settings, SILENT)
            draft.db.set_variables(trace_ids=sent, session_ids=[trial.session_id for trial in trials])
            draft.db.execute(read_sql("invoke/own_traces"))
            traces = [Trace(**row) for row in draft.db.rows("select * from own_traces order by start_ns, trace_id")]
            yield Arrived(draft.db, traces, _turns_of_calls(trials, traces, set(sent)))

    @contextmanager
    def wait(self, trials: Sequence[Trial], progress: Progress) -> Iterator[Arrived]:
        """Until each answered call has a turn with its ending and nothing more arrives, or time runs out."""
        due = [call.message.trace_id for trial in trials for call in trial.calls if call.was_answered]
        changed_at = started_at = time.monotonic()
        seen: list[Trace] = []
        with progress.task("Waiting for telemetry"):
            while True:
                looked_at = time.monotonic()
                is_last = looked_at - started_at >= self._wait
                with ExitStack() as stack:
                    try:
                        arrived = stack.enter_context(self.look(trials))
                    except TracegradeError as error:  # The calls are paid for, so a passing failure must not end it.
                        if is_last or isinstance(error, UsageError):
                            raise
                        progress.note(f"{error} It will be tried again.")
                    else:
                        if arrived.traces != seen:
                            seen, changed_at = arrived.traces, time.monotonic()
                        are_there = all(sent in arrived.turns and arrived.turns[sent].has_ending for sent in due)
                        if is_last or (are_there and looked_at - changed_at >= self._quiet):
                            yield arrived
                            return
                time.sleep(min(self._quiet, self._wait))


def _turns_of_calls(trials: Sequence[Trial], traces: Sequence[Trace], sent: set[str]) -> dict[str, Trace]:
    """An agent that ignores `traceparent` has trace ids of its own. Its turns are matched by session and time."""
    turns = {trace.trace_id: trace for trace in traces if trace.is_turn and trace.trace_id in sent}
    others: dict[str, list[Trace]] = {}
    for trace in traces:
        if trace.is_turn and trace.trace_id not in sent:
            others.setdefault(trace.session_id, []).append(trace)
    for trial in trials:
        open_calls = [
            call for call in trial.calls if call.message.trace_id not in turns and call.end_ns > call.start_ns
        ]
        found = others.get(trial.session_id, [])
        if len(found) == len(open_calls):  # Order is surer than two machines' clocks.
            turns |= {call.message.trace_id: trace for call, trace in zip(open_calls, found, strict=True)}
            continue
        for trace in found:
            if nearest := min(open_calls, key=lambda call: abs(call.start_ns - trace.start_ns), default=None):
                turns[nearest.message.trace_id] = trace
                open_calls.remove(nearest)
    return turns
