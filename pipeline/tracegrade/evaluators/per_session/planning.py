"""What each session of the sample needs: the scores that are known already, and the requests that are left."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from tracegrade.evaluators.per_session.budget import Tokens
from tracegrade.evaluators.per_session.reading import read_sample
from tracegrade.evaluators.per_session.score import Score
from tracegrade.evaluators.per_session.scorers.base import Request, Scorer
from tracegrade.evaluators.per_session.session import Session, Target, targets_of
from tracegrade.evaluators.per_session.verdict_cache import VerdictCache
from tracegrade.store import Database


@dataclass(eq=False)
class Item:
    """With both a request and a score, the score is from the cache."""

    scorer: Scorer
    target: Target
    request: Request | None
    score: Score | None
    tokens: Tokens | None = None


def plan_sample(
    db: Database, scorers: Callable[[], Sequence[Scorer]], cache: VerdictCache | None
) -> Generator[list[list[Item]]]:
    """Batches of sessions, each as its items. `scorers` is asked anew for each batch, as a cap can end the judges."""
    batches = read_sample(db, with_records=any(scorer.needs_records for scorer in scorers()))
    try:
        while (active := scorers()) and (sessions := next(batches, None)):
            plans = [list(_items(session, active)) for session in sessions]
            asked = [(item, item.request.key) for plan in plans for item in plan if item.request and item.request.key]
            known = cache.find(key for _, key in asked) if cache and asked else {}
            for item, key in asked:
                item.score = known.get(key)
            yield plans
    finally:
        batches.close()


def _items(session: Session, scorers: Sequence[Scorer]) -> Iterator[Item]:
    for level in {scorer.evaluator.level: None for scorer in scorers}:
        of_level = [scorer for scorer in scorers if scorer.evaluator.level == level]
        for target, scorer in product(targets_of(session, level), of_level):
            if isinstance(prepared := scorer.prepare(target), Request):
                yield Item(scorer, target, prepared, None)
            elif prepared:
                yield Item(scorer, target, None, prepared)


def group_calls(items: Sequence[Item], is_asked: Callable[[str], bool]) -> list[list[Item]]:
    """A session's unanswered items in the groups that one call serves, without those whose question is asked anyway."""
    by_scorer: dict[Scorer, list[Item]] = {}
    keys = set()
    for item in items:
        if item.request and item.score is None:
            if (key := item.request.key) is None or not (key in keys or is_asked(key)):
                by_scorer.setdefault(item.scorer, []).append(item)
            keys.add(key)
    return [
        group[start : start + scorer.at_once]
        for scorer, group in by_scorer.items()
        for start in range(0, len(group), scorer.at_once)
    ]
