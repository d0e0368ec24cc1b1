"""Comparing two runs: on its own, and as the last step of `run --against`."""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from tracegrade import report as reports
from tracegrade.api.result import RunResult
from tracegrade.api.run import Source, default_name
from tracegrade.api.run import run as make_run
from tracegrade.compare.baseline_file import FORMAT
from tracegrade.compare.comparison import check_attributes, compare_snapshots
from tracegrade.compare.result import Comparison
from tracegrade.compare.snapshot import Snapshot
from tracegrade.errors import NoVerdictError, UsageError, suggestion
from tracegrade.paths import local_path
from tracegrade.progress import SILENT, Progress
from tracegrade.settings import Options, Settings, load_settings
from tracegrade.store import Draft, Run, Store

ARCHIVE_SERIES = "compare"
"""Archives loaded for a comparison are stored apart from the runs that `--against previous` chooses among."""

_FOR_ARCHIVES = {
    "since": "--since",
    "until": "--until",
    "sessions": "--session",
    "scopes": "--scope",
    "references": "--references",
    "evaluators": "--evaluator",
    "judge": "--judge",
    "sample": "--sample",
}


@dataclass(frozen=True)
class Loaded:
    """One side of a comparison. A baseline file has no run."""

    snapshot: Snapshot
    run: Run | None


def compare(
    baseline: Source | RunResult,
    candidate: Source | RunResult,
    *,
    report: bool = True,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> Comparison:
    """Compare two runs, and write the regression reports. Each side is a run, a baseline file or an archive.

    An archive is loaded, scored and stored as by `run`. A regression is not an exception: see the result's `exit_code`.
    """
    settings = load_settings(options)
    store = Store(settings.store, settings.load.memory)
    found = [
        _stored(side.run, settings)
        if isinstance(side, RunResult)
        else _find(store, os.fspath(side), settings, progress)
        for side in (baseline, candidate)
    ]
    archives = sum(isinstance(side, str) for side in found)
    if not archives and (unused := [flag for name, flag in _FOR_ARCHIVES.items() if options.get(name)]):
        raise UsageError(
            f"{', '.join(unused)} can change only a side that is an archive, and both sides are already scored. "
            "Make new runs first, with: tracegrade run RUN --name NEW"
        )
    before, after = (_load(side, settings, archives, progress) if isinstance(side, str) else side for side in found)
    if before.snapshot.name == after.snapshot.name:  # As for main/traces and change/traces.
        before, after = _named_as_stored(before), _named_as_stored(after)
    with progress.task("Comparing"):
        comparison = compare_snapshots(before.snapshot, after.snapshot, settings)
    if not report:
        return comparison
    with progress.task("Writing the report"):
        return replace(comparison, report_folder=reports.write_regression(comparison, before.run, after.run, settings))


def find_baseline(store: Store, against: str, series: str | None, settings: Settings) -> Loaded:
    """What `--against` names. It is read before the archive is, so that a mistake costs nothing."""
    if against == "previous":
        return _stored(_previous(store, series), settings)
    found = _find(store, against, settings, SILENT)
    if isinstance(found, str):
        raise UsageError(
            f"--against takes a run, a baseline file or `previous`, and {against} is none of them. "
            "To compare two archives, use: tracegrade compare BASELINE CANDIDATE"
        )
    return found


def compare_draft(draft: Draft, baseline: Loaded, settings: Settings) -> Comparison:
    """Compare a run that is not yet stored, and record the verdict in it."""
    comparison = compare_snapshots(baseline.snapshot, Snapshot.of(draft.db, draft.manifest, settings), settings)
    draft.manifest.against, draft.manifest.verdict = baseline.snapshot.name, comparison.verdict
    return comparison


def report_comparison(comparison: Comparison, baseline: Loaded, run: Run, settings: Settings) -> Path:
    return reports.write_regression(comparison, baseline.run, run, settings)


def _previous(store: Store, series: str | None) -> Run:
    """A run that failed its own comparison, by regressing or by giving no verdict, must not become the standard."""
    for run in reversed(store.runs()):
        manifest = run.manifest
        if manifest.series == series and manifest.complete and manifest.verdict not in ("regressed", "no_verdict"):
            with run.connect() as db:
                if db.value("select count(*) from sessions"):
                    return run
    where = "outside a series" if series is None else f"in the series {series!r}"
    raise NoVerdictError(f"there is no previous run to compare with: no complete run {where} that did not regress")


def _find(store: Store, side: str, settings: Settings, progress: Progress) -> Loaded | str:
    """The stored run or baseline file of this name, or else the name of an archive."""
    path = local_path(side)
    if run := store.find(side):
        if os.path.lexists(side):
            progress.note(f"Using the stored run {side!r}. For the path of that name, write ./{side}")
        return _stored(run, settings)
    if (path / "baseline.json").is_file() and (path / "baseline.md").is_file():
        path /= "baseline.json"
    if _is_baseline_file(path):
        name = _label(path.parent.name if path.stem == "baseline" and path.parent.name else path.stem)
        snapshot = Snapshot.read(path, name)
        check_attributes(snapshot, settings.gate)
        return Loaded(snapshot.of_services(settings.load.services) if settings.load.services else snapshot, None)
    if not (side and os.path.lexists(path)) and side != "-" and not re.search(r"://|[*?[]", side):
        hint = suggestion(side, [run.name for run in store.runs()])
        raise UsageError(f"no run, file or folder is named {side!r}.{hint} List the runs with: tracegrade runs")
    return side


def _is_baseline_file(path: Path) -> bool:
    """By content, as an archive can be JSON too, or by name, so that a damaged one is reported as such."""
    if not path.is_file():
        return False
    if path.name == "baseline.json":
        return True
    try:
        with path.open("rb") as file:
            start = file.read(2**16)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    return re.search(rf'"format"\s*:\s*"{FORMAT}"', start.decode(json.detect_encoding(start), "replace")) is not None


def _stored(run: Run, settings: Settings) -> Loaded:
    with run.connect() as db:
        snapshot = Snapshot.of(db, run.manifest, settings)
    services = settings.load.services
    is_narrowed = not services or services == run.manifest.settings.get("load", {}).get("services")
    return Loaded(snapshot if is_narrowed else snapshot.of_services(services), run)


def _load(source: str, settings: Settings, archives: int, progress: Progress) -> Loaded:
    """The caps on judging hold for the whole command, so the archives share them."""
    cost, calls = settings.judge.max_cost, settings.judge.max_calls
    made = make_run(
        source,
        series=ARCHIVE_SERIES,
        report=False,
        progress=progress,
        config=settings,
        max_cost=cost and cost / archives,
        max_calls=calls and max(1, calls // archives),
    ).run
    progress.note(f"Stored {source} as the run {made.name}")
    return Loaded(replace(_stored(made, settings).snapshot, name=default_name([source]).rsplit("-", 2)[0]), made)


def _named_as_stored(side: Loaded) -> Loaded:
    return replace(side, snapshot=replace(side.snapshot, name=side.run.name)) if side.run else side


def _label(text: str) -> str:
    """Safe as part of a folder's name. A run's name keeps its signs, so that `prune` finds the comparison."""
    return "-".join(re.findall(r"\w[\w.+@=-]*", text))[:60] or "baseline"
