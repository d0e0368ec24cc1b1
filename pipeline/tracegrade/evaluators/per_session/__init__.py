"""All that is scored one typed session at a time: model judges, third-party metrics and users' own evaluators.

Every run imports this module, so whatever is heavy is imported where it is used.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tracegrade.evaluators.model import Evaluator
from tracegrade.evaluators.per_session.catalog import DEFAULT_JUDGES, SessionEvaluator, find_judge, shipped_judges
from tracegrade.progress import Progress
from tracegrade.settings import Settings

if TYPE_CHECKING:
    from tracegrade.evaluators.per_session.estimating import Estimate
    from tracegrade.store import Draft


def offered(settings: Settings) -> list[Evaluator]:
    """The built-in and third-party judges, and the user's own evaluators."""
    return [*shipped_judges(settings.judge.model), *(each for each, _ in _own(settings))]


def chosen_by_default(settings: Settings) -> list[str]:
    """The user's own evaluators that can run, and with a judge the usual five, unless other judges were named."""
    own = _own(settings)
    chosen = [each.id for each, by_default in own if by_default and not lacks_judge(each)]
    if settings.judge.model is None:
        return chosen
    judges = [each for each, _ in own if isinstance(each, SessionEvaluator) and each.needs_judge]
    named = settings.scoring.evaluators
    names_own = {_without_dimension(each.id) for each in judges} & set(map(_without_dimension, named))
    names_shipped = any(find_judge(name, shipped_judges(None)) for name in named)
    return chosen if names_own or names_shipped else [*DEFAULT_JUDGES, *chosen]


def lacks_judge(evaluator: Evaluator) -> bool:
    """It needs a model, and the settings name none."""
    return isinstance(evaluator, SessionEvaluator) and evaluator.needs_judge and evaluator.judge is None


def check_ready(evaluators: Sequence[Evaluator], settings: Settings) -> None:
    """Raise UsageError now for what would fail after loading: no judge, no extra, no such function, no price."""
    if chosen := [each for each in evaluators if isinstance(each, SessionEvaluator)]:
        from tracegrade.evaluators.per_session.scorers.panel import Panel

        Panel(chosen, settings)


def score_sessions(draft: Draft, evaluators: Sequence[Evaluator], settings: Settings, progress: Progress) -> None:
    """Fill `scores` and `judge_usage` for these evaluators."""
    from tracegrade.evaluators.per_session.running import run_evaluators

    run_evaluators(draft, [each for each in evaluators if isinstance(each, SessionEvaluator)], settings, progress)


def estimate(draft: Draft, evaluators: Sequence[Evaluator], settings: Settings) -> Estimate:
    """What the judges and Lambda functions among these evaluators would cost. It makes no call."""
    from tracegrade.evaluators.per_session.estimating import estimate_judges

    paid = [each for each in evaluators if isinstance(each, SessionEvaluator) and each.paid_to]
    return estimate_judges(draft, paid, settings)


def _without_dimension(name: str) -> str:
    return name.casefold().partition("/")[0]


def _own(settings: Settings) -> list[tuple[Evaluator, bool]]:
    """Each with whether it runs unasked."""
    if not settings.evaluators:
        return []
    from tracegrade.evaluators.per_session.custom import define

    return [
        (each, table.by_default)
        for name, table in settings.evaluators.items()
        for each in define(name, table, settings)
    ]
