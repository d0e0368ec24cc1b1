"""Scoring the sample. Calls run in threads, and whole sessions are recorded in the sample's order."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tracegrade.errors import TracegradeError
from tracegrade.evaluators.per_session.budget import CapReached
from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.judges.protocol import CallFailed, NoVerdict
from tracegrade.evaluators.per_session.ledger import Ledger
from tracegrade.evaluators.per_session.outcome import Outcome, note_errors, record_outcome
from tracegrade.evaluators.per_session.planning import Item, group_calls, plan_sample
from tracegrade.evaluators.per_session.reading import draw_sample
from tracegrade.evaluators.per_session.score import Score
from tracegrade.evaluators.per_session.scorers.base import Request, Scorer, checked
from tracegrade.evaluators.per_session.scorers.panel import Panel
from tracegrade.evaluators.per_session.session import Target
from tracegrade.evaluators.per_session.verdict_cache import VerdictCache
from tracegrade.progress import Progress
from tracegrade.settings import Settings
from tracegrade.store import Database, Draft

ITEMS_AHEAD = 4000  # How far judging runs on past a session that is slow to finish.
ROWS_AN_INSERT = 5000
SHORTENED = "[The transcript was shortened.] "
Futures = dict[Item, Future[Score]]


def run_evaluators(
    draft: Draft,
    evaluators: Sequence[SessionEvaluator],
    settings: Settings,
    progress: Progress,
    *,
    verdicts: Path | None = None,
    only: Callable[[Target], bool] = lambda target: True,
    on_scored: Callable[[Item], None] = lambda item: None,
) -> None:
    """The keyword arguments serve scoring on demand: the cache's folder, which targets, and a listener."""
    panel = Panel(evaluators, settings, Ledger.kept_for(draft.store, draft.manifest.series))
    cache = VerdictCache(verdicts or draft.store.root / "verdicts", draft.db) if panel.budget.accounts else None
    outcome = Outcome(sampled=draw_sample(draft.db, settings.judge.sample))
    with (
        progress.task("Judging sessions" if cache else "Scoring sessions", outcome.sampled) as advance,
        ThreadPoolExecutor(settings.judge.concurrency, thread_name_prefix="judge") as pool,
    ):
        try:
            _Scoring(draft.db, panel, cache, pool, outcome, advance, on_scored).run(only)
        except BaseException:
            # Calls in flight are paid for, so they may finish and be cached. No other starts.
            panel.stop.because(TracegradeError("the run was stopped"))
            pool.shutdown(cancel_futures=True)
            raise
    draft.manifest.verdict_keys = sorted({*draft.manifest.verdict_keys, *(cache.files_used if cache else ())})
    record_outcome(draft, evaluators, panel.budget, outcome)
    note_errors(outcome, settings.report.content, progress)


@dataclass(frozen=True)
class _Call:
    """The items that one remote call serves, and its number among its evaluator's calls."""

    scorer: Scorer
    items: list[Item]
    requests: list[Request]
    number: int


@dataclass
class _Started:
    """A session whose calls are under way."""

    place: int
    items: list[Item]
    futures: Futures  # Of the items that had no score.
    asked: set[Item]  # Those for which a call was made. The others share another item's.
    cap: str | None = None

    @property
    def is_done(self) -> bool:
        return all(future.done() for future in self.futures.values())


class _Scoring:
    def __init__(
        self,
        db: Database,
        panel: Panel,
        cache: VerdictCache | None,
        pool: ThreadPoolExecutor,
        outcome: Outcome,
        advance: Callable[[float], None],
        on_scored: Callable[[Item], None],
    ) -> None:
        self._db, self._panel, self._cache, self._pool = db, panel, cache, pool
        self._outcome, self._advance, self._on_scored = outcome, advance, on_scored
        self._cap: str | None = None  # Once set, no paid evaluator begins another session.
        self._asked: dict[str, Future[Score]] = {}
        self._started: deque[_Started] = deque()
        self._items_ahead = self._place = 0
        self._rows: list[dict[str, Any]] = []

    def run(self, only: Callable[[Target], bool]) -> None:
        with closing(plan_sample(self._db, self._active_scorers, self._cache)) as batches:
            for plans in batches:
                for items in plans:
                    self._start([item for item in items if only(item.target)])
                    while self._started and (self._items_ahead > ITEMS_AHEAD or self._started[0].is_done):
                        self._finish_oldest()
                # The next batch finds the finished ones in the cache.
                self._asked = {key: future for key, future in self._asked.items() if not future.done()}
        while self._started:
            self._finish_oldest()
        self._db.insert("scores", self._rows)

    def _active_scorers(self) -> list[Scorer]:
        return [scorer for scorer in self._panel.scorers if not (self._cap and scorer.evaluator.paid_to)]

    def _start(self, items: list[Item]) -> None:
        self._panel.stop.check()
        self._place += 1
        calls = group_calls(items, self._asked.__contains__)
        try:
            self._panel.budget.admit(sum(call[0].request.calls for call in calls if call[0].request))
        except CapReached as cap:
            self._cap = self._cap or str(cap)
        if cap_met := self._cap:
            items = [item for item in items if not item.scorer.evaluator.paid_to]
            calls = []
        for item in items:
            if item.request and item.score:
                self._panel.streaks[item.scorer.evaluator.id].interrupt()
        unanswered = [(item, item.request) for item in items if item.request and not item.score]
        own = self._submit(calls)
        futures = {item: own.get(item) or self._asked[str(request.key)] for item, request in unanswered}
        self._started.append(_Started(self._place, items, futures, set(own), cap_met))
        self._items_ahead += len(items) + 1

    def _submit(self, calls: list[list[Item]]) -> Futures:
        futures: Futures = {}
        chains: dict[object, list[_Call]] = {}
        for items in calls:
            scorer, requests = items[0].scorer, [item.request for item in items if item.request]
            scorer.open()
            for item, request in zip(items, requests, strict=True):
                futures[item] = Future()
                if request.key:
                    self._asked[request.key] = futures[item]
            number = self._panel.streaks[scorer.evaluator.id].next_number()
            chains.setdefault(requests[0].evidence_key or items[0], []).append(_Call(scorer, items, requests, number))
        for chain in chains.values():
            self._pool.submit(self._work, chain, futures)
        return futures

    def _work(self, chain: list[_Call], futures: Futures) -> None:
        for call in chain:
            try:
                scores = self._score(call, will_recur=len(chain) > 1)
            except BaseException as error:
                if isinstance(error, CapReached):
                    self._cap = self._cap or str(error)
                else:
                    self._panel.stop.because(error)
                for item in call.items:
                    futures[item].set_exception(error)
            else:
                for item, score in zip(call.items, scores, strict=True):
                    futures[item].set_result(score)

    def _score(self, call: _Call, *, will_recur: bool) -> list[Score]:
        self._panel.stop.check()
        evaluator = call.scorer.evaluator
        try:
            given = call.scorer.score(call.requests, will_recur=will_recur)
            scores = [checked(score, evaluator) for score in given]
            # An error code in a well-formed reply is an answer about that target, and a value off the scale is none.
            has_failed = {each.status for each in given} == {"scored"} and all(s.status == "error" for s in scores)
        except NoVerdict as error:
            scores = [checked(Score.error(str(error)), evaluator)] * len(call.requests)
            # These two cost nothing, and the caller knows when they are too many.
            has_failed = not (isinstance(error, CallFailed) and error.kind in ("too_long", "rejected"))
        tokens = self._panel.budget.take_thread_tokens()
        call.items[0].tokens = tokens if len(call.items) == 1 else None
        for request, score in zip(call.requests, scores, strict=True):
            if self._cache and request.key and score.status == "scored":
                self._cache.add(request.key, score)
        if has_failed:
            session_id = call.items[0].target.session.session_id
            self._panel.streaks[evaluator.id].note_failure(call.number, session_id, scores[0].explanation or "")
        return scores

    def _finish_oldest(self) -> None:
        session, outcome = self._started.popleft(), self._outcome
        self._items_ahead -= len(session.items) + 1
        for item, future in session.futures.items():
            try:
                item.score = future.result()
            except CapReached as cap:
                session.cap = str(cap)
        # Later sessions that happened to finish are dropped too: they would be the short ones.
        if session.cap and not outcome.cap:
            outcome.cap, outcome.first_unjudged = session.cap, session.place
        for item in session.items:
            if item.score and not (outcome.cap and item.scorer.evaluator.paid_to):
                self._record(item, item.score, was_asked=item in session.asked)
                self._on_scored(item)
        if len(self._rows) >= ROWS_AN_INSERT:
            self._db.insert("scores", self._rows)
            self._rows = []
        self._advance(1)

    def _record(self, item: Item, score: Score, *, was_asked: bool) -> None:
        evaluator, target = item.scorer.evaluator, item.target
        if item.request and (account := self._panel.budget.accounts.get(evaluator.id)):
            account.cached += not was_asked and score.status == "scored"
            if item.request.is_shortened:
                account.shortened += 1
                score = replace(score, explanation=SHORTENED + (score.explanation or ""))
        if score.status == "error":
            self._outcome.errors[evaluator.id] += 1
            self._outcome.first_errors.setdefault(evaluator.id, (target.session.session_id, score.explanation))
        ids = {"session_id": target.session.session_id, "trace_id": target.trace_id, "span_id": target.span_id}
        self._rows.append({"evaluator": evaluator.id, "level": evaluator.level, **ids, **vars(score)})
