"""Score a loaded run: every kind of evaluator ends in the same `scores` table."""

from collections.abc import Sequence

from tracegrade.evaluators import per_session
from tracegrade.evaluators.arguments import MISFIT, find_misfits
from tracegrade.evaluators.imported import import_scores
from tracegrade.evaluators.model import SqlEvaluator
from tracegrade.evaluators.plan import ScoringPlan
from tracegrade.evaluators.references.attach import attach_references
from tracegrade.evaluators.summary import summarise
from tracegrade.evaluators.user_sql import score_with_query
from tracegrade.meanwhile import meanwhile
from tracegrade.progress import SILENT, Progress
from tracegrade.store import Database, Draft, literal, read_sql


def score_run(draft: Draft, plan: ScoringPlan, progress: Progress = SILENT) -> None:
    """Attach the references, then fill `evaluators`, `scores` and the tables that sum them up."""
    db = draft.db
    with progress.task("Scoring"):
        attach_references(draft, plan)
        # An archive of results alone has nothing for our evaluators, and its scores keep their names.
        chosen = plan.evaluators if db.value("select bool_or(turn_count > 0) from sessions") else []
        db.insert("evaluators", [evaluator.row for evaluator in chosen])
        columnar = [each for each in chosen if isinstance(each, SqlEvaluator)]
        if columnar:
            _score_built_in(db, [each for each in columnar if each.kind != "custom"])
        for evaluator in columnar:
            if evaluator.kind == "custom":
                score_with_query(db, evaluator)
    if others := [each for each in chosen if not isinstance(each, SqlEvaluator)]:
        per_session.score_sessions(draft, others, plan.settings, progress)
    with progress.task("Summing up"):
        import_scores(db, plan.settings)
        summarise(db)


def _score_built_in(db: Database, evaluators: Sequence[SqlEvaluator]) -> None:
    with db.cursor() as beside, meanwhile(lambda: find_misfits(beside)) as misfits:
        db.execute(read_sql("scoring/checked_turns"))
        db.execute(read_sql("scoring/checked_calls"))
        if any(evaluator.kind == "trajectory" for evaluator in evaluators):
            db.execute(read_sql("scoring/trajectory_matches"))
    db.create("misfits", MISFIT, misfits.result())
    queries = "\nunion all by name\n".join(
        f"select {literal(each.id)} as evaluator, {literal(each.level)} as level, "
        f"{each.kind != 'metric'} as is_labelled, * from (\n{each.query})"
        for each in evaluators
    )
    db.execute(read_sql("scoring/built_in_scores").replace("$queries", queries))
    db.execute("drop table checked_turns; drop table checked_calls; drop table if exists trajectory_matches")
