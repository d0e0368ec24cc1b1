"""A random sample for people to label. It shows what the judge saw, and never what the judge said."""

from collections.abc import Iterator

from tracegrade.evaluators.calibration.scales import Scale
from tracegrade.evaluators.per_session import transcript
from tracegrade.evaluators.per_session.reading import read_sessions
from tracegrade.evaluators.per_session.scorers.rubrics import fitting_rubric
from tracegrade.evaluators.per_session.session import Target, targets_of
from tracegrade.store import Database, read_sql

COLUMNS = ("item", "evaluator", "label", "choices", "question", "transcript", "session_id", "trace_id", "span_id")
CELL_CHARS = 30_000  # Excel cuts a cell at 32,767.


def rows_to_label(db: Database, scale: Scale, size: int) -> Iterator[dict[str, str | None]]:
    """It reads `judged_items`."""
    db.set_variables(size=size)
    items = {item["session_id"]: item for item in db.rows(read_sql("judges/items_to_label"))}
    for session in read_sessions(db, list(items)):
        item = items[session.session_id]
        for target in targets_of(session, scale.level):
            if (target.trace_id, target.span_id) == (item["trace_id"], item["span_id"]):
                yield item | {"evaluator": scale.evaluator, "label": None} | _shown(scale, target)


def _shown(scale: Scale, target: Target) -> dict[str, str]:
    if rubric := fitting_rubric(scale.rubrics, target):
        prompt, _ = rubric.prompt(target, scale.level, CELL_CHARS)
        question = prompt.question.removesuffix(rubric.how_to_answer).strip()
        return {"choices": "\n".join(rubric.choices), "question": question, "transcript": prompt.evidence}
    lines = transcript.context(target)
    if scale.level != "session":
        lines.append(
            transcript.answer_line(target.turn) if scale.level == "trace" else transcript.action_line(target.call)
        )
    shown, _ = transcript.fit({"transcript": lines}, CELL_CHARS)
    about = "" if scale.level == "session" else " Label the last line."
    return {"choices": scale.choices, "question": f"{scale.description}{about}", **shown}
