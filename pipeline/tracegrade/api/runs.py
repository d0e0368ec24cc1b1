"""Listing and removing stored runs."""

from __future__ import annotations  # Or `inspect.signature` would fail on names that are imported for typing.

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from tracegrade.api.sql import frame
from tracegrade.api.stores import StoreOptions, open_store
from tracegrade.errors import UsageError
from tracegrade.progress import SILENT, Progress
from tracegrade.report.folders import remove_reports
from tracegrade.settings.times import parse_moment
from tracegrade.store import Run, read_sql
from tracegrade.store.files import is_locked
from tracegrade.store.pruning import remove_runs

if TYPE_CHECKING:
    import polars as pl

RUN_LIST = read_sql("explore/run_list")


def runs(**options: Unpack[StoreOptions]) -> pl.DataFrame:
    """The stored runs, oldest first."""
    store = open_store(**options)
    return frame(store, store.runs(), RUN_LIST)


@dataclass(frozen=True)
class Pruned:
    runs: Sequence[str]
    freed_bytes: int


def prune(
    *names: str,
    older_than: str | datetime | None = None,
    dry_run: bool = False,
    progress: Progress = SILENT,
    **options: Unpack[StoreOptions],
) -> Pruned:
    """Remove the runs named and those older than an age or time, with their reports and the data that only they used.

    With neither, only what no run uses is removed. It waits for runs in progress. `dry_run` removes nothing.
    """
    store, before = open_store(**options), _moment(older_than)

    def doomed() -> list[Run]:
        named = {run.name for run in store.chosen(names)} if names else set()
        return [run for run in store.runs() if run.name in named or (before and run.created_at < before)]

    if dry_run or not store.exists:
        return Pruned([run.name for run in doomed()], 0)
    store.create()
    if is_locked(store.root / "lock"):
        progress.note("Waiting for the runs in progress to end.")
    with store.locked(alone=True):
        gone = [run.name for run in doomed()]
        # Reports first: once the run is gone, nothing says where they are.
        for folder in _report_folders(store.all_runs(), gone):
            remove_reports(folder)
        return Pruned(gone, remove_runs(store, gone, before))


def _moment(typed: str | datetime | None) -> datetime | None:
    if typed is None:
        return None
    try:
        return parse_moment(typed)
    except ValueError as error:
        raise UsageError(f"--older-than: {error}") from error


def _report_folders(stored: Sequence[Run], gone: Sequence[str]) -> set[Path]:
    """The runs' own reports, and beside them the comparisons that they are a side of, which quote them too."""
    folders = [
        (run.name, (run.store.root / run.manifest.report_folder).resolve())
        for run in stored
        if run.manifest.report_folder
    ]
    found = {folder for name, folder in folders if name in gone}
    for parent in {folder.parent for folder in found}:
        for name in map(glob.escape, gone):
            found.update(parent.glob(f"{name}-vs-*/"), parent.glob(f"*-vs-{name}/"))
    return found - {folder for name, folder in folders if name not in gone}
