"""The sample's sessions as typed objects, in its order and a bounded number at a time."""

import json
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from tracegrade.evaluators.per_session.session import Agent, DeclaredTool, Session, ToolCall, Turn
from tracegrade.store import Database, read_sql

BATCH_TARGETS = 500
BATCHES_A_SCAN = 40
BATCHES_A_SCAN_OF_RECORDS = 12
_HELD = ("held_sessions", "held_turns", "held_agents", "held_calls", "held_records", "services_with_text")
Row = dict[str, Any]


def draw_sample(db: Database, sample: str | None) -> int:
    """Make the table `sampled_sessions`, and count it."""
    is_share = sample is not None and sample.endswith("%")
    db.set_variables(
        sample_share=float(sample[:-1]) / 100 if sample and is_share else 1,
        sample_size=int(sample) if sample and not is_share else 2**62,
    )
    db.execute(read_sql("judges/sampled_sessions"))
    return int(db.value("select count(*) from sampled_sessions"))


def read_sessions(db: Database, session_ids: Sequence[str]) -> Iterator[Session]:
    """These sessions, in this order."""
    db.set_variables(ids=list(session_ids))
    db.execute(
        "create or replace temp table sampled_sessions as select session_id, turn_count as target_count, "
        "list_position(getvariable('ids'), session_id) as place from sessions where place is not null"
    )
    for batch in read_sample(db, with_records=False):
        yield from batch


def read_sample(db: Database, *, with_records: bool) -> Generator[list[Session]]:
    db.set_variables(batch_targets=BATCH_TARGETS)
    per_scan = BATCHES_A_SCAN_OF_RECORDS if with_records else BATCHES_A_SCAN
    try:
        for _, group in groupby(db.rows(read_sql("judges/batches")), key=lambda batch: batch["batch"] // per_scan):
            batches = list(group)
            db.set_variables(first_place=batches[0]["first_place"], last_place=batches[-1]["last_place"])
            db.execute(read_sql("judges/held_sessions"))
            if with_records:
                db.execute(read_sql("judges/held_records"))
            for batch in batches:
                yield _read_batch(db, batch["first_place"], batch["last_place"], with_records)
    finally:
        db.execute("; ".join(f"drop table if exists {table}" for table in _HELD))


def _read_batch(db: Database, first: int, last: int, with_records: bool) -> list[Session]:
    def rows(table: str, order: str) -> list[Row]:
        return db.rows(f"select * from {table} where place between {first} and {last} order by place, {order}")

    agents: dict[str, dict[str, Agent]] = defaultdict(dict)
    for row in rows("held_agents", "is_top desc, agent, agent_id"):
        described = (row[column] for column in ("agent", "is_top", "system_prompt", "tools", "tools_complete"))
        agents[row["trace_id"]][row["agent_id"]] = _agent(*described)
    calls = defaultdict(list)
    for row in rows("held_calls", "call_index"):
        del row["place"], row["call_index"]
        trace_id = row.pop("trace_id")
        decoded = {name: _decoded(row.pop(name)) for name in ("arguments", "parameters")}
        calls[trace_id].append(ToolCall(agent=agents[trace_id].get(row.pop("agent_id")), **decoded, **row))
    turns = defaultdict(list)
    for row in rows("held_turns", "turn_index"):
        place, _, trace_id = row.pop("place"), row.pop("turn_index"), row["trace_id"]
        turns[place].append(Turn(tool_calls=tuple(calls[trace_id]), agents=tuple(agents[trace_id].values()), **row))
    records = defaultdict(list)
    for row in rows("held_records", "trace_id, kind desc, span_id, record") if with_records else ():
        records[row["place"]].append(row["record"])
    return [
        Session(
            session_id=row["session_id"],
            service=row["service"],
            scenario_id=row["scenario_id"],
            expected_trajectory=None if row["expected_trajectory"] is None else tuple(row["expected_trajectory"]),
            assertions=tuple(row["assertions"] or ()),
            turns=tuple(turns[row["place"]]),
            records=tuple(records[row["place"]]),
        )
        for row in rows("held_sessions", "session_id")
    ]


@lru_cache(maxsize=64)
def _agent(name: str | None, is_top: bool, prompt: str | None, tools: str | None, complete: bool | None) -> Agent:
    """Most turns repeat the same few agents, so they share one object."""
    declared = None
    if tools is not None:
        declared = tuple(
            DeclaredTool(name=tool["name"], description=tool.get("description"), parameters=tool.get("parameters"))
            for tool in json.loads(tools)
        )
    return Agent(name=name, is_top=is_top, system_prompt=prompt, tools=declared, tools_complete=complete is not False)


def _decoded(text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except ValueError, RecursionError:  # DuckDB's JSON allows more than Python's, such as a trailing comma.
        return text
