"""What a run will score, settled before anything is loaded so that a mistake costs no time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tracegrade.errors import UsageError
from tracegrade.evaluators import per_session
from tracegrade.evaluators.builtin import CHECKS, METRICS, TRAJECTORIES
from tracegrade.evaluators.minimums import refuse_off_scale
from tracegrade.evaluators.model import Evaluator, SqlEvaluator
from tracegrade.evaluators.references import Scenario, read_references
from tracegrade.evaluators.registry import find_id, known_evaluators, resolve_id
from tracegrade.evaluators.user_sql import check_query
from tracegrade.paths import local_path
from tracegrade.progress import SILENT, Progress
from tracegrade.settings import Settings
from tracegrade.store import Run

REFERENCES_FILE = "references.json"


@dataclass(frozen=True)
class ScoringPlan:
    settings: Settings
    evaluators: list[Evaluator]
    scenarios: list[Scenario]
    references_run: Run | None = None
    """The stored run whose references carry over, when it is scored again without new ones."""


def plan_scoring(
    settings: Settings, sources: Sequence[str], progress: Progress = SILENT, *, stored: Run | None = None
) -> ScoringPlan:
    """Read the references and choose the evaluators. `stored` is the run being scored again, if the source is one."""
    files = _reference_files(settings, [] if stored else sources, progress)
    scenarios = read_references(files, progress)
    references_run = stored if stored and not files and _has_references(stored) else None
    evaluators = _choose(settings, bool(files or references_run))
    for evaluator in evaluators:
        if isinstance(evaluator, SqlEvaluator) and evaluator.kind == "custom":
            check_query(evaluator)
    per_session.check_ready(evaluators, settings)
    return ScoringPlan(settings, evaluators, scenarios, references_run)


def _reference_files(settings: Settings, sources: Sequence[str], progress: Progress) -> list[Path]:
    if settings.scoring.references:
        return [settings.scoring.references]
    candidates = dict.fromkeys(local_path(source) / REFERENCES_FILE for source in sources if source != "-")
    found = [path for path in candidates if path.is_file()]
    for path in found:
        progress.note(f"Using the references in {path}")
    return found


def _has_references(run: Run) -> bool:
    with run.connect() as db:
        return bool(db.value("select count(*) from session_references"))


def _choose(settings: Settings, has_references: bool) -> list[Evaluator]:
    known = {evaluator.id: evaluator for evaluator in known_evaluators(settings)}
    asked = [
        each
        for typed in settings.scoring.evaluators
        for each in _dimensions(typed, known) or [resolve_id(typed, known)]
    ]
    for evaluator in (known[each] for each in asked):
        if evaluator.kind == "trajectory" and not has_references:
            raise UsageError(f"{evaluator.id} needs expected trajectories. Add --references FILE.")
    always = [evaluator.id for evaluator in (*CHECKS, *METRICS, *(TRAJECTORIES if has_references else ()))]
    chosen = {each: known[each] for each in (*always, *per_session.chosen_by_default(settings), *asked)}
    for typed, minimum in settings.scoring.minimums.items():
        # Any other name may be that of an imported score, which only the archive can tell.
        found = resolve_id(typed, known) if typed.casefold().startswith("check.") else find_id(typed, known)
        if found and found in chosen and "." in typed:
            refuse_off_scale(found, minimum, known[found].low, known[found].high)
    return list(chosen.values())


def _dimensions(typed: str, known: Iterable[str]) -> list[str]:
    """A judge with several dimensions is one evaluator for each, named `NAME/DIMENSION`."""
    return [each for each in known if each.casefold().startswith(f"{typed.strip().casefold()}/")]
