"""Scores that the archive already holds, as `gen_ai.evaluation.result` records."""

from typing import Any

from tracegrade.evaluators.model import Evaluator
from tracegrade.evaluators.registry import IMPORTED_PREFIX, known_evaluators
from tracegrade.settings import Settings
from tracegrade.store import Database, read_sql

_SCALE = ("low", "high", "lower_is_better", "gates")


def import_scores(db: Database, settings: Settings) -> None:
    """Add them to `evaluators` and `scores`, after our own so that they can give way on a shared name."""
    if not db.value("select count(*) from evaluation_results"):
        return
    db.execute(read_sql("scoring/imported_results"))
    ours = {row["evaluator"].casefold() for row in db.rows("select evaluator from evaluators")}
    known = {evaluator.id.casefold(): evaluator for evaluator in known_evaluators(settings)}
    found = db.rows(read_sql("scoring/imported_evaluators"))
    taken = ours | {seen["name"].casefold() for seen in found}
    rows = []
    for seen in found:
        name = evaluator_id = seen["name"]
        if name.casefold() in ours:
            while evaluator_id.casefold() in taken:
                evaluator_id = IMPORTED_PREFIX + evaluator_id
            taken.add(evaluator_id.casefold())
            db.execute("update imported_results set evaluator = ? where name = ?", [evaluator_id, name])
        # Only a dotted id is surely the same evaluator: the user's `quality` need not be the archive's.
        namesake = known.get(name.casefold()) if "." in name else None
        rows.append(_describe(evaluator_id, seen, namesake, settings).row)
    db.insert("evaluators", rows)
    db.execute(read_sql("scoring/imported_scores"))
    db.execute(read_sql("scoring/imported_findings"))
    db.execute("drop table imported_results")


def _describe(evaluator_id: str, seen: dict[str, Any], namesake: Evaluator | None, settings: Settings) -> Evaluator:
    """The scale comes from the settings, else the records, else a built-in of that name, else the values."""
    lowest, highest = seen["lowest"], seen["highest"]
    is_rate = lowest is None or 0 <= lowest <= highest <= 1
    scale: dict[str, Any] = {"low": 0.0, "high": 1.0} if is_rate else {"low": None, "high": None}
    if seen["version"] is not None:
        scale = {name: seen[name] for name in _SCALE if name in ("low", "high") or seen[name] is not None}
    elif namesake:
        scale = {name: getattr(namesake, name) for name in _SCALE}
    if seen["is_categorical"]:
        scale = {"low": None, "high": None, "gates": False}
    if stated := settings.scoring.imported.get(seen["name"]):
        if stated.scale:
            scale["low"], scale["high"] = stated.scale
        scale |= stated.model_dump(include={"lower_is_better", "gates"}, exclude_none=True)
    return Evaluator(
        id=evaluator_id,
        level=seen["level"],
        kind="imported",
        version="imported" if seen["version"] is None else f"imported {seen['version']}",
        description=namesake.description if namesake else "Imported from the archive's evaluation results.",
        judge=seen["judge"],
        **scale,
    )
