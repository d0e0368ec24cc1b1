"""`watch`: online evaluation as a loop of windowed runs, with one watermark.

Each window is scored, then published, and only then does the watermark move. Its run is named after the window's
start, so after a kill the loop finds a run that was stored, and publishing skips what was sent.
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
from tracegrade.aws.files import held_alone
from tracegrade.aws.log_groups import Agent
from tracegrade.aws.publishing import Destinations, Publication, publish_run
from tracegrade.aws.pulling.folder import drop_before
from tracegrade.aws.pulling.reader import LogReader
from tracegrade.aws.session_choice import SessionChoice
from tracegrade.aws.watermark import Watermark
from tracegrade.errors import TracegradeError, UsageError
from tracegrade.evaluators import plan_scoring
from tracegrade.evaluators.per_session.ledger import Ledger
from tracegrade.progress import SILENT, Progress
from tracegrade.reconstruct.window import window
from tracegrade.settings import Options, Settings, load_settings
from tracegrade.settings.faults import overridden
from tracegrade.store import Run, Store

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
    on_window: Callable[[WatchedWindow], None] = lambda done: None,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> list[WatchedWindow]:
    """Score sessions as they end, and call `on_window` when each window is done.

    It returns the windows on reaching `until`, or with `once` when it has caught up, and otherwise never.
    `since` places the first watermark and is ignored after that. `sample` applies to every evaluator. `publish_to`
    takes a log group and an `s3://` prefix, and `content=True` publishes explanations too.
    """
    choice = SessionChoice.parse(filters, options.pop("sample", None))
    settings = load_settings(options)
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
        [each if "://" in each else str(Path(each).expanduser().absolute()) for each in map(str, sources)],
        None if sources else partial(LogReader, log_groups, Agent.parse(agent) if agent else None, settings),
        choice,
        Destinations(next(iter(groups), None), next(iter(prefixes), None), namespace, bool(options.get("content"))),
        settings,
        progress,
    )
    followed = sorted([*watcher.sources, *log_groups, *filter(None, [agent]), *settings.load.services, *filters])
    windows = []
    for done in watcher.follow(followed, pause, once):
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
    settings: Settings
    progress: Progress

    def __post_init__(self) -> None:
        self.store = Store(self.settings.store, self.settings.load.memory)
        self.folder = self.store.root / "watch" / self.name
        self.lookback = timedelta(hours=self.settings.load.lookback_hours)
        # A wrong setting or name should show now, not when the first window is due.
        plan_scoring(self.settings, self.sources, SILENT)
        if self.open_reader:
            self.open_reader()

    def follow(self, followed: list[str], pause: timedelta, once: bool) -> Iterator[WatchedWindow]:
        self.store.create()
        self.folder.mkdir(parents=True, exist_ok=True)
        with held_alone(self.folder / "lock", f"the watch {self.name!r} is running already. Choose another --name."):
            first = (self.settings.load.since or self._settled() - pause).replace(microsecond=0)
            watermark = Watermark(self.folder / "watermark.json", followed, first, bool(self._own_runs()))
            delay = self.settings.load.idle_minutes + self.settings.load.delivery_lag_minutes
            self.progress.note(f"Scoring sessions that end from {watermark.moment:%FT%TZ} on, {delay:g} minutes after.")
            until = self.settings.load.until
            while True:
                try:
                    yield from self._catch_up(watermark)
                except TracegradeError as error:
                    if once or isinstance(error, UsageError):
                        raise
                    self.progress.note(f"{error} The window from {watermark.moment:%FT%TZ} will be tried again.")
                if once or (until and watermark.moment >= until.replace(microsecond=0)):
                    return
                time.sleep(pause.total_seconds())

    def _settled(self) -> datetime:
        """Sessions that ended before this are whole."""
        asked = self.settings.load.until or datetime.now(UTC)
        settled = window(self.settings.load.model_copy(update={"since": None, "until": asked})).until
        return (settled or asked).replace(microsecond=0)

    def _catch_up(self, watermark: Watermark) -> Iterator[WatchedWindow]:
        end = self._settled()
        while watermark.moment < end:
            done = self._finish(watermark.moment, min(end, watermark.moment + LONGEST_WINDOW))
            watermark.move(done.until)
            self._prune(done.until)
            yield done

    def _finish(self, since: datetime, until: datetime) -> WatchedWindow:
        name = f"{self.name}-{since:%Y%m%dT%H%M%SZ}"
        if not (stored := self.store.find(name) or self._score(name, since, until)):
            return WatchedWindow(since, until, None, 0, None)
        with stored.connect() as db:
            sessions, scores = db.value("select count(*) from sessions"), db.value("select count(*) from scores")
        publication = None
        if self.destinations and scores:
            # A session that resumed was scored in one of these.
            earlier = [each for each in self._own_runs() if since - self.lookback < _end(each) <= since]
            publication = publish_run(stored, self.destinations, self.progress, earlier=earlier)
        return WatchedWindow(since, _end(stored), stored, sessions, publication)

    def _score(self, name: str, since: datetime, until: datetime) -> Run | None:
        Ledger(self.store, self.name).begin()
        settings = load_settings({"config": self.settings, "since": since, "until": until})
        sources, period = self.sources, window(settings.load)
        if self.open_reader:
            self.open_reader().fill(
                self.folder / "pulled", period.read_from or since, period.read_until or until, self.progress
            )
            sources = [str(path) for path in (self.folder / "pulled").glob("*/")]
        sessions = None
        if not self.choice.takes_all:
            # What this stages and builds stays in the store, so the run proper does not repeat the work.
            with self.store.drafting(name) as draft:
                load_into(draft, sources, settings, self.progress)
                if not (sessions := self.choice.among(draft.db, self.progress)):
                    return None
        return run(
            *sources,
            name=name,
            series=self.name,
            report=False,
            progress=self.progress,
            config=settings,
            sessions=sessions,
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
