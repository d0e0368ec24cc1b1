"""`watch`: online evaluation as a loop of windowed runs, with one watermark.

Each window is scored, then published, and only then does the watermark move. Its run is named after the window's
start, so after a kill the loop finds a run that was stored, and publishing skips what was sent.

A window whose judge gave no verdict is not done: it waits, and takes in later sessions, until the judge gives one.
"""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Unpack

from tracegrade.api.run import load_into, run
from tracegrade.api.runs import prune
from tracegrade.aws.back_off import BackOff
from tracegrade.aws.files import held_alone
from tracegrade.aws.log_groups import Agent
from tracegrade.aws.publishing import Destinations, Publication, publish_run
from tracegrade.aws.pulling.folder import drop_before
from tracegrade.aws.pulling.reader import LogReader
from tracegrade.aws.session_choice import SessionChoice
from tracegrade.aws.watermark import Watermark
from tracegrade.errors import JudgeError, TracegradeError, UsageError
from tracegrade.evaluators import plan_scoring
from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.ledger import Ledger
from tracegrade.paths import local_path
from tracegrade.progress import SILENT, Progress
from tracegrade.reconstruct.window import window
from tracegrade.report.text import plural
from tracegrade.settings import Options, Settings, load_settings
from tracegrade.settings.faults import overridden
from tracegrade.store import Run, Store, read_sql

LONGEST_WINDOW = timedelta(hours=6)


@dataclass(frozen=True)
class WatchedWindow:
    since: datetime
    until: datetime
    run: Run | None  # None if no session was there to score.
    session_count: int
    publication: Publication | None


def watch(
    *sources: str | Path,
    log_groups: Sequence[str] = (),
    agent: str | None = None,
    name: str = "watch",
    filters: Sequence[str] = (),
    publish_to: Sequence[str] = (),
    namespace: str | None = None,
    interval_minutes: float | None = None,
    once: bool = False,
    retry_now: bool = False,
    on_window: Callable[[WatchedWindow], None] = lambda done: None,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> list[WatchedWindow]:
    """Score sessions as they end, and call `on_window` when each window is done.

    It returns the windows on reaching `until`, or with `once` when it has caught up, and otherwise never.
    `since` places the first watermark and is ignored after that. `sample` applies to every evaluator. `publish_to`
    takes a log group and an `s3://` prefix, and `content=True` publishes explanations too. `retry_now` cuts
    short the wait after a judge's failures.
    """
    choice = SessionChoice.parse(filters, options.pop("sample", None))
    settings = load_settings(options)
    # A watch gates nothing, and one window may lack the scores that a minimum names.
    settings = settings.model_copy(update={"scoring": settings.scoring.model_copy(update={"minimums": {}})})
    if bool(sources) == bool(log_groups or agent):
        raise UsageError("watch either folders and s3:// prefixes, or CloudWatch with --agent or --log-group.")
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise UsageError(f"{name!r} cannot name a watch. Use up to 60 letters, digits, dots, dashes or underscores.")
    prefixes = [each for each in publish_to if "://" in each]
    groups = [each for each in publish_to if "://" not in each]
    if len(prefixes) > 1 or len(groups) > 1:
        raise UsageError("publish to at most one log group and one s3:// prefix.")
    namespace = overridden(settings.aws, namespace=namespace).namespace
    pause = timedelta(minutes=overridden(settings.aws.watch, interval_minutes=interval_minutes).interval_minutes)
    watcher = _Watcher(
        name,
        [each if "://" in each else str(local_path(each).absolute()) for each in map(str, sources)],
        None if sources else partial(LogReader, log_groups, Agent.parse(agent) if agent else None, settings),
        choice,
        Destinations(next(iter(groups), None), next(iter(prefixes), None), namespace, bool(options.get("content"))),
        pause,
        settings,
        progress,
    )
    followed = sorted([*watcher.sources, *log_groups, *filter(None, [agent]), *settings.load.services, *filters])
    windows = []
    for done in watcher.follow(followed, once, retry_now):
        on_window(done)
        if once or settings.load.until:
            windows.append(done)
    return windows


@dataclass
class _Watcher:
    name: str
    sources: list[str]
    open_reader: Callable[[], LogReader] | None  # For each window: an agent that is deployed anew has new groups.
    choice: SessionChoice
    destinations: Destinations
    pause: timedelta
    settings: Settings
    progress: Progress

    def __post_init__(self) -> None:
        self.store = Store(self.settings.store, self.settings.load.memory)
        self.folder = self.store.root / "watch" / self.name
        self.lookback = timedelta(hours=self.settings.load.lookback_hours)
        # A wrong setting or name should show now, not when the first window is due.
        planned = plan_scoring(self.settings, self.sources, SILENT).evaluators
        self.paid = [each.id for each in planned if isinstance(each, SessionEvaluator) and each.paid_to]
        self.back_off = BackOff(self.folder / "back-off.json", self.pause)
        if self.open_reader:
            self.open_reader()

    def follow(self, followed: list[str], once: bool, retry_now: bool) -> Iterator[WatchedWindow]:
        self.store.create()
        self.folder.mkdir(parents=True, exist_ok=True)
        with held_alone(self.folder / "lock", f"the watch {self.name!r} is running already. Choose another --name."):
            first = (self.settings.load.since or self._settled() - self.pause).replace(microsecond=0)
            watermark = Watermark(self.folder / "watermark.json", followed, first, bool(self._own_runs()))
            delay = self.settings.load.idle_minutes + self.settings.load.delivery_lag_minutes
            self.progress.note(f"Scoring sessions that end from {watermark.moment:%FT%TZ} on, {delay:g} minutes after.")
            until = self.settings.load.until
            if retry_now or not self.paid:
                self.back_off.skip_wait()
            while True:
                try:
                    yield from self._catch_up(watermark)
                except JudgeError as error:
                    # With `until` reached no later session can come to show that the judge works.
                    if once or (until and self._settled() >= until.replace(microsecond=0)):
                        raise TracegradeError(self._waiting(watermark)) from error
                    self.progress.note(self._waiting(watermark))
                except TracegradeError as error:
                    if once or isinstance(error, UsageError):
                        raise
                    self.progress.note(f"{error} The window from {watermark.moment:%FT%TZ} will be tried again.")
                if once or (until and watermark.moment >= until.replace(microsecond=0)):
                    return
                time.sleep(max(self.pause, self.back_off.remaining).total_seconds())

    def _waiting(self, watermark: Watermark) -> str:
        next_try = "on the next start, or at the next interval"
        if self.back_off.remaining:
            next_try = f"not before {self.back_off.next_try:%FT%TZ}; to try sooner, start the watch with --retry-now"
        return (
            f"{self.back_off.reason}\n  Scoring has failed {plural(self.back_off.failures, 'time')}. Sessions from "
            f"{watermark.moment:%FT%TZ} on wait, and none of their scores is published.\n  The next try is {next_try}."
        )

    def _settled(self) -> datetime:
        """Sessions that ended before this are whole."""
        asked = self.settings.load.until or datetime.now(UTC)
        settled = window(self.settings.load.model_copy(update={"since": None, "until": asked})).until
        return (settled or asked).replace(microsecond=0)

    def _catch_up(self, watermark: Watermark) -> Iterator[WatchedWindow]:
        if self.back_off.remaining:
            raise JudgeError(self.back_off.reason)
        end = self._settled()
        self.back_off.begin_try()
        while watermark.moment < end:
            try:
                done = self._finish(watermark.moment, end)
            except JudgeError as error:
                self.back_off.note_failure(str(error))
                raise
            watermark.move(done.until)
            self._prune(done.until)
            yield done

    def _finish(self, since: datetime, end: datetime) -> WatchedWindow:
        stored, until = self._judged(since, end)
        self.back_off.clear()
        if not stored:
            return WatchedWindow(since, until, None, 0, None)
        with stored.connect() as db:
            sessions, scores = db.value("select count(*) from sessions"), db.value("select count(*) from scores")
        publication = None
        if self.destinations and scores:
            # A session that resumed was scored in one of these.
            earlier = [each for each in self._own_runs() if since - self.lookback < _end(each) <= since]
            publication = publish_run(stored, self.destinations, self.progress, earlier=earlier)
        return WatchedWindow(since, until, stored, sessions, publication)

    def _judged(self, since: datetime, end: datetime) -> tuple[Run | None, datetime]:
        """The run of the next window, and where that ends.

        A few failed calls may be their sessions' fault or the judge's. More sessions tell which, so the window grows.
        """
        name, length = f"{self.name}-{since:%Y%m%dT%H%M%SZ}", LONGEST_WINDOW
        if (stored := self.store.find(name)) and not self.back_off.failures and self._is_as_planned(stored):
            if not (silence := self._silence(stored)):
                return stored, _end(stored)
            self.back_off.note_failure(silence)  # A kill came before it was noted.
        while True:
            until = min(end, since + length)
            if not (stored := self._score(name, since, until)):
                if self.store.find(name):  # Of an earlier try. Left there, it would pass for published.
                    prune(name, config=self.settings)
                return None, until
            if not (silence := self._silence(stored)):
                return stored, _end(stored)
            if until == end:
                raise JudgeError(silence)
            # The longer window's run replaces this one, and shows no errors if these calls used up the cap.
            self.back_off.note_failure(silence)
            length *= 2

    def _is_as_planned(self, stored: Run) -> bool:
        with stored.connect() as db:
            rows = db.rows("select evaluator, version, judge from evaluators where kind != 'imported'")
        used = {(row["evaluator"], row["version"], row["judge"]) for row in rows}
        planned = plan_scoring(self.settings, self.sources, SILENT).evaluators  # References can appear at any time.
        # A run without turns has no evaluators, whatever the plan.
        return not used or used == {(each.id, each.version, each.judge) for each in planned}

    def _silence(self, stored: Run) -> str | None:
        """What to say if a judge gave no verdict. In a small window that is too few calls for a run to stop at."""
        if not self.paid:
            return None
        with stored.connect() as db:
            db.set_variables(paid=self.paid, has_failed=self.back_off.failures > 0)
            silent = next(iter(db.rows(read_sql("watch/silent_judges"))), None)
        if silent is None:
            return None
        if not silent["error_count"]:
            return f"the day's cap leaves no call for {silent['judge']}. Raise it, or wait for the next UTC day."
        return (
            f"{silent['judge']} gave no verdict, and failed on {plural(silent['error_count'], 'target')}. "
            f"The errors are in the scores of the run {stored.name}."
        )

    def _score(self, name: str, since: datetime, until: datetime) -> Run | None:
        Ledger(self.store, self.name).begin()
        settings = load_settings({"config": self.settings, "since": since, "until": until})
        sources, period = self.sources, window(settings.load)
        if self.open_reader:
            self.open_reader().fill(
                self.folder / "pulled", period.read_from or since, period.read_until or until, self.progress
            )
            sources = [str(path) for path in (self.folder / "pulled").glob("*/")]
        if not self.choice.takes_all:
            # What this stages and builds stays in the store, so the run proper does not repeat the work.
            with self.store.drafting(name) as draft:
                load_into(draft, sources, settings, self.progress)
                if not (sessions := self.choice.among(draft.db, self.progress)):
                    return None
            settings = load_settings({"config": settings, "sessions": sessions})
        return run(
            *sources, name=name, replace=True, series=self.name, report=False, progress=self.progress, config=settings
        ).run

    def _own_runs(self) -> list[Run]:
        named = re.compile(rf"{re.escape(self.name)}-\d{{8}}T\d{{6}}Z")
        return [each for each in self.store.runs() if each.manifest.series == self.name and named.fullmatch(each.name)]

    def _prune(self, watermark: datetime) -> None:
        drop_before(self.folder / "pulled", watermark - self.lookback)
        oldest = datetime.now(UTC) - timedelta(days=self.settings.aws.watch.keep_days)
        done_with = [
            each for each in self._own_runs() if each.created_at < oldest and _end(each) <= watermark - self.lookback
        ]
        prune(*(each.name for each in done_with), config=self.settings)


def _end(stored: Run) -> datetime:
    return datetime.fromisoformat(stored.manifest.settings["load"]["until"])
