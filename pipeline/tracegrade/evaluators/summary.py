"""From `scores` to `session_scores`, `summary`, `service_summary` and `pass_k`."""

from tracegrade.evaluators.intervals import interval
from tracegrade.store import Database, read_sql


def summarise(db: Database) -> None:
    db.execute(read_sql("scoring/session_scores"))
    overall, by_service = [], []
    for row in db.rows(read_sql("scoring/summary")):
        spread = [row.pop(name) for name in ("variance", "clusters", "low", "high")]
        bounds = None if row["mean"] is None else interval(row["mean"], *spread)
        row["ci_low"], row["ci_high"] = bounds or (None, None)
        if row.pop("is_overall"):
            del row["service"]
            overall.append(row)
        else:
            by_service.append(row)
    db.insert("summary", overall)
    db.insert("service_summary", by_service)
    if db.value("select count(scenario_id) from sessions"):
        db.execute(read_sql("scoring/pass_k"))
