"""Tie sessions to scenarios, and to what is expected of them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import orjson

from tracegrade.evaluators.references.scenario import Scenario
from tracegrade.store import Database, Draft, Run, literal, read_sql
from tracegrade.store.database import scan

if TYPE_CHECKING:
    from tracegrade.evaluators.plan import ScoringPlan

_FINDINGS = ["unmatched_references", "ambiguous_references", "unmatched_responses", "misspelt_tools"]
_TABLES = ("session_references", "turn_references")


def attach_references(draft: Draft, plan: ScoringPlan) -> None:
    """Set `sessions.scenario_id`, and fill `session_references` and `turn_references`."""
    db = draft.db
    if plan.references_run:
        _carry_over(db, plan.references_run)
    elif plan.scenarios or db.value("select count(scenario_prefix(session_id)) from sessions"):
        _load(db, plan.scenarios)
        db.execute(read_sql("scoring/matches"))
        db.execute(
            "update sessions set scenario_id = matches.scenario_id from matches "
            "where sessions.session_id = matches.session_id"
        )
        if plan.scenarios:
            for step in ("session_references", "expected_responses", "turn_references", "reference_findings"):
                db.execute(read_sql(f"scoring/{step}"))
        db.execute("drop table given_references; drop table matches; drop table if exists expected_responses")


def _load(db: Database, scenarios: Sequence[Scenario]) -> None:
    rows = [
        orjson.dumps(
            {
                "scenario_id": scenario.id,
                "session_id": scenario.session_id,
                "prompts": [turn.prompt for turn in scenario.turns],
                "responses": [
                    *(
                        {"turn_index": index, "text": turn.expected_response}
                        for index, turn in enumerate(scenario.turns)
                        if turn.expected_response
                    ),
                    *({"trace_id": trace, "text": text} for trace, text in scenario.responses_by_trace.items()),
                ],
                "expected_trajectory": scenario.expected_trajectory,
                "assertions": scenario.assertions or None,
                "fingerprint": scenario.fingerprint,
            }
        )
        for scenario in scenarios
    ]
    db.execute(read_sql("scoring/given_references"), [b"\n".join(rows).decode()])


def _carry_over(db: Database, run: Run) -> None:
    """Take what an earlier run found for the same sessions, since its references file may be gone."""

    def stored(table: str) -> str:
        return f"({scan([run.folder / f'{table}.parquet'])})"

    db.execute(
        f"update sessions set scenario_id = old.scenario_id from {stored('sessions')} as old "
        "where sessions.session_id = old.session_id"
    )
    for table in _TABLES:
        db.execute(
            f"insert into {table} by name select * exclude (run) from {stored(table)} "
            "semi join sessions using (session_id)"
        )
    db.execute(
        f"insert into findings by name select * exclude (run) from {stored('findings')} "
        f"where kind in {literal(_FINDINGS)}"
    )
