"""From `scores` to `session_scores`, `summary`, `service_summary` and `pass_k`."""

from typing import Any

from tracegrade.evaluators.intervals import interval
from tracegrade.store import Database, read_sql


def summarise(db: Database, *, has_scenarios: bool) -> None:
    db.execute(read_sql("scoring/session_totals"))
    db.execute(
        "insert into session_scores by name "
        "select evaluator, session_id, value from session_totals where applicable > 0"
    )
    several_services = db.value("select count(distinct [service]) > 1 from sessions")
    overall = _summaries(db, "null")
    if several_services:
        by_service = [row for row in _summaries(db, "service") if row["scored"] + row["skipped"] + row["errors"]]
    else:
        service = db.value("select any_value(service) from sessions")
        by_service = [row | {"service": service} for row in overall]
    db.insert("summary", [{name: value for name, value in row.items() if name != "service"} for row in overall])
    db.insert("service_summary", by_service)
    if has_scenarios:
        db.execute(read_sql("scoring/pass_k"))
    db.execute("drop table session_totals")


def _summaries(db: Database, service: str) -> list[dict[str, Any]]:
    rows = db.rows(read_sql("scoring/summary").replace("$service", service))
    for row in rows:
        spread = [row.pop(name) for name in ("variance", "clusters", "low", "high")]
        bounds = None if row["mean"] is None else interval(row["mean"], *spread)
        row["ci_low"], row["ci_high"] = bounds or (None, None)
    return rows
