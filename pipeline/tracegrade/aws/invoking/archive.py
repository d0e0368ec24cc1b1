"""The archive that `invoke` leaves: the agent's own records, and a span for each turn that they do not tell of."""

import gzip
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson

from tracegrade.aws.invoking.driving import Call, Trial
from tracegrade.aws.invoking.sign_in import Secrets
from tracegrade.aws.invoking.telemetry import Arrived, Trace
from tracegrade.report.folders import replacing

SCOPE = "openinference.instrumentation.tracegrade"
_RECORDS = """
    select records.trace_id, records.record
    from records
    semi join own_traces on records.trace_id = own_traces.trace_id
"""


def misfiled_traces(trials: Sequence[Trial], arrived: Arrived) -> dict[str, tuple[str, str]]:
    """For each trace whose `session.id` is not the one sent: the id sent, and the id found."""
    sent = {
        trace_id: trial.session_id
        for trial in trials
        for call in trial.calls
        for trace_id in (call.message.trace_id, *call.turned_away)
    }
    return {
        trace.trace_id: (sent[trace.trace_id], trace.session_id)
        for trace in arrived.traces
        if sent.get(trace.trace_id, trace.session_id) != trace.session_id
    }


def write_archive(path: Path, trials: Sequence[Trial], arrived: Arrived, service: str, secrets: Secrets) -> None:
    with replacing(path) as partial, gzip.open(partial, "wt", encoding="utf-8") as file:
        for record in _agents_records(trials, arrived):
            file.write(secrets.struck_from(record) + "\n")
        for trial in trials:
            file.writelines(orjson.dumps(span).decode() + "\n" for span in _own_spans(trial, arrived, service))


def _agents_records(trials: Sequence[Trial], arrived: Arrived) -> Iterator[str]:
    """Under the session ids that were sent. Otherwise trials would be split, pooled or without their scenario."""
    misfiled, result = misfiled_traces(trials, arrived), arrived.db.execute(_RECORDS)
    while rows := result.fetchmany(1000):
        for trace_id, text in rows:
            if trace_id in misfiled:
                record, (sent, found) = orjson.loads(text), misfiled[trace_id]
                ids = {"session.id": sent, "tracegrade.recorded_session_id": found}
                text = orjson.dumps(record | {"attributes": (record.get("attributes") or {}) | ids}).decode()
            yield text.replace("\n", " ").replace("\r", " ")


def _own_spans(trial: Trial, arrived: Arrived, service: str) -> Iterator[dict[str, Any]]:
    previous_end = 0
    for call in trial.calls:
        turn = arrived.turns.get(call.message.trace_id)
        # It must enclose the agent's spans, to speak for the turn, and follow the turn before, whatever the clocks say.
        start = turn.start_ns - 1000 if turn else max(call.start_ns, previous_end + 1000)
        end = turn.end_ns + 1000 if turn else start + call.end_ns - call.start_ns
        previous_end = end
        if not turn or (call.failure and not turn.failed):
            yield _span(trial, call, turn, service) | {"startTimeUnixNano": start, "endTimeUnixNano": end}


def _span(trial: Trial, call: Call, turn: Trace | None, service: str) -> dict[str, Any]:
    attributes = {"openinference.span.kind": "AGENT", "session.id": trial.session_id, "input.value": call.prompt}
    if not call.failure:
        attributes["output.value"] = f"The call was refused with HTTP {call.status}, as the scenario expects."
    return {
        "resource": {"attributes": {"service.name": (turn and turn.service) or service}},
        "scope": {"name": SCOPE},
        "traceId": turn.trace_id if turn else call.message.trace_id,
        "spanId": call.message.span_id,
        "name": "tracegrade invoke",
        "attributes": attributes,
        "status": {"code": "ERROR", "message": call.failure} if call.failure else {"code": "OK"},
    }
