"""What is left to publish of sessions that an earlier run of a watch has published.

CloudWatch can neither take a value back nor add to one: each is a new sample. So an amount, such as cost, is sent as
what the session has added, which keeps its Sum right. Any other score has one sample, its first.
"""

from collections.abc import Sequence

from tracegrade.evaluators.builtin import MEASURES
from tracegrade.store import Database, Run, read_sql
from tracegrade.store.database import scan

# The columns that MEASURES names.
_AMOUNTS = ("duration_ms", "model_call_count", "tool_call_count", "input_tokens", "output_tokens", "cost_usd")
_TURN_COLUMNS = dict.fromkeys(("run", "session_id", "trace_id"), "varchar") | dict.fromkeys(_AMOUNTS, "double")


def keep_what_is_new(db: Database, earlier: Sequence[Run]) -> None:
    """Change `published_scores`. The runs' names must sort by time."""
    db.execute(f"create temp view earlier_scores as {scan([each.folder / 'scores.parquet' for each in earlier])}")
    db.execute(read_sql("publish/mark_counted"))
    if resumed := db.value("select list(distinct session_id) from published_scores where is_counted"):
        _copy_turns(db, earlier, resumed)
        for evaluator, measure in MEASURES.items():
            db.set_variables(evaluator=evaluator)
            db.execute(read_sql("publish/added_amounts").replace("$measure", measure))
    db.execute(read_sql("publish/drop_unchanged"))


def _copy_turns(db: Database, earlier: Sequence[Run], sessions: list[str]) -> None:
    with earlier[0].store.connect(earlier) as before:
        before.set_variables(resumed=sessions)
        turns = before.rows(
            f"select {', '.join(_TURN_COLUMNS)} from turns where session_id in (select unnest(getvariable('resumed')))"
        )
    db.create("earlier_turns", _TURN_COLUMNS, turns)
