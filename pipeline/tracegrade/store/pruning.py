"""Removing runs, and the shared data that no other run uses."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tracegrade.store.files import discard, flush
from tracegrade.store.layout import Run, Store

UNCLAIMED_VERDICTS_KEPT = timedelta(days=7)


def remove_runs(store: Store, names: Collection[str], before: datetime | None = None) -> int:
    """Remove these runs, those that were replaced, and whatever is then unused. Returns the bytes freed.

    The caller holds the store's lock alone.
    """
    store.clear_leftovers()
    current = {run.folder for run in store.runs() if run.name not in names}
    runs = store.all_runs()
    kept, gone = [run for run in runs if run.folder in current], [run for run in runs if run.folder not in current]
    # Oldest first, and runs before their data: stopping half way must not revive a replaced run, or gut a kept one.
    freed = sum(discard(run.folder, store.root / "tmp") for run in gone)
    flush(store.root / "runs")
    return freed + sum(discard(path, store.root / "tmp") for path in list(_unused(store, kept, gone, before)))


def _unused(store: Store, kept: Sequence[Run], gone: Sequence[Run], before: datetime | None) -> Iterator[Path]:
    batches = {name for run in kept for name in run.manifest.batches}
    slices = {name for run in kept for name in run.manifest.slices}
    yield from (path for path in store.root.glob("staged/*") if path.name not in batches)
    yield from (path for path in store.root.glob("built/*") if path.name not in slices)

    # Verdicts that no run ever named were paid for by one that was stopped, and it may yet be resumed.
    needed, released = ({key for run in runs for key in run.manifest.verdict_keys} for runs in (kept, gone))
    too_old = max(filter(None, [before, datetime.now(UTC) - UNCLAIMED_VERDICTS_KEPT])).timestamp()
    for path in store.root.glob("verdicts/*"):
        if path.name not in needed and (path.name in released or path.stat().st_mtime < too_old):
            yield path
