"""The main job: load, reconstruct, score, store, report."""

from __future__ import annotations  # Or `inspect.signature` would fail on names that are imported for typing.

import dataclasses
import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Unpack

from tracegrade import reconstruct
from tracegrade import report as reports
from tracegrade.api.result import RunResult
from tracegrade.errors import NoVerdictError, UsageError
from tracegrade.evaluators import attach_references, check_minimums, per_session, plan_scoring, score_run
from tracegrade.meanwhile import meanwhile
from tracegrade.progress import SILENT, Progress
from tracegrade.settings import Options, Settings, load_settings
from tracegrade.store import Draft, Run, Store

if TYPE_CHECKING:
    from tracegrade.evaluators.per_session.estimating import Estimate

Source = str | os.PathLike[str]


def run(
    *sources: Source,
    name: str | None = None,
    replace: bool = False,
    series: str | None = None,
    against: str | Path | None = None,
    report: bool = True,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> RunResult:
    """Load archives (or one stored run, by name), score their sessions, store the run and write its report.

    A failed gate or an empty archive is not an exception: see the result's `exit_code`.
    """
    if against is None and (options.get("gate") or options.get("strict")):
        raise UsageError("--gate and --strict steer a comparison. Add --against, or gate this run alone with --min.")
    settings = load_settings(options)
    store = Store(settings.store, settings.load.memory)
    names, stored = resolve_sources(store, sources)
    plan = plan_scoring(settings, names, progress, stored=stored)
    baseline, no_verdict = None, []
    if against is not None:
        from tracegrade.api import compare  # It needs NumPy and SciPy.

        try:
            baseline = compare.find_baseline(store, os.fspath(against), series, settings)
        except NoVerdictError as error:  # The run is still stored, or a series could never have a first night.
            no_verdict.append(str(error))

    wanted_name = default_name(names) if name is None else name
    with store.drafting(wanted_name, replace=replace and name is not None, numbered=name is None) as draft:
        manifest = draft.manifest
        manifest.series = series
        if report:
            manifest.report_folder = os.path.relpath(
                settings.report.folder.resolve() / manifest.name, store.root.resolve()
            )
        load_into(draft, stored or names, settings, progress)
        faults_of_input = len(manifest.incomplete_reasons)
        with meanwhile(lambda: report and reports.write_baseline):  # Naming it imports it.
            score_run(draft, plan, progress)
        minimums = check_minimums(draft.db, settings, complete=manifest.complete)
        comparison = compare.compare_draft(draft, baseline, settings) if baseline else None
        session_count = draft.db.value("select count(*) from sessions")
        made = draft.commit()

        if not session_count:
            no_verdict.append("no sessions were found")
        elif manifest.incomplete_reasons[faults_of_input:]:
            no_verdict.append("scoring stopped before it was done")
        elif minimums and not manifest.complete:
            no_verdict.append("an incomplete run cannot pass a gate")
        folder = None
        if report:
            with progress.task("Writing the report"):
                folder = reports.write_baseline(draft.db, made, settings, minimums, no_verdict)
                if baseline and comparison:
                    compared_in = compare.report_comparison(comparison, baseline, made, settings)
                    comparison = dataclasses.replace(comparison, report_folder=compared_in)
    return RunResult(made, made.name, session_count, folder, minimums, comparison, no_verdict)


def estimate(*sources: Source, progress: Progress = SILENT, **options: Unpack[Options]) -> Estimate:
    """The calls, tokens and cost that `run` would spend on judges. It calls no judge, and stores no run."""
    settings = load_settings(options)
    store = Store(settings.store, settings.load.memory)
    names, stored = resolve_sources(store, sources)
    plan = plan_scoring(settings, names, progress, stored=stored)
    with store.drafting("dry-run", numbered=True) as draft:
        load_into(draft, stored or names, settings, progress)
        if not draft.db.value("select count(*) from sessions"):
            raise NoVerdictError("no sessions were found. To see why, use: tracegrade doctor")
        attach_references(draft, plan)
        return per_session.estimate(draft, plan.evaluators, settings)


def resolve_sources(store: Store, sources: Sequence[Source]) -> tuple[list[str], Run | None]:
    """The sources as text, and the stored run that they name, if they do. A path wins over a run of the same name."""
    if not sources:
        raise UsageError("name at least one source: a file, a folder, a glob, an s3:// prefix or a stored run.")
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        raise UsageError("each source must be a path or text. To give a list of them, unpack it: run(*paths)")
    names = [os.fspath(source) for source in sources]
    return names, store.find(names[0]) if len(names) == 1 and not os.path.lexists(names[0]) else None


def load_into(draft: Draft, source: Sequence[str] | Run, settings: Settings, progress: Progress) -> None:
    draft.manifest.settings = settings.model_dump(mode="json", by_alias=True)
    if isinstance(source, Run):
        reconstruct.reuse(draft, source, settings)
    else:
        reconstruct.load(draft, source, settings, progress)


def default_name(sources: Sequence[str]) -> str:
    """The first source's own name and the time, such as `exports-20260921-140305`."""
    label = re.sub(r"-\d{8}-\d{6}(-\d+)?$", "", PurePath(sources[0]).name.partition(".")[0])
    words = re.findall(r"[A-Za-z0-9_]+", label)
    return f"{'-'.join(words)[:40] or 'run'}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
