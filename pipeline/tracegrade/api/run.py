"""The main job: load, reconstruct, score, store, report."""

import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import Unpack

from tracegrade import evaluators, reconstruct
from tracegrade import report as reports
from tracegrade.api.result import RunResult
from tracegrade.errors import NoVerdictError, UsageError
from tracegrade.progress import SILENT, Progress
from tracegrade.settings import Options, Settings, load_settings
from tracegrade.store import Draft, Run, Store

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
    settings = load_settings(options)
    store = Store(settings.store, settings.load.memory)
    names, stored = resolve_sources(store, sources)
    plan = evaluators.plan_scoring(settings, names, progress) if hasattr(evaluators, "plan_scoring") else None
    baseline, comparison, no_verdict = None, None, []
    if against is not None:
        from tracegrade.api import compare

        try:
            baseline = compare.find_baseline(store, str(against), series, settings)
        except NoVerdictError as error:  # The run is still stored, or a series could never have a first night.
            no_verdict.append(str(error))
    with store.drafting(default_name(names) if name is None else name, replace=replace) as draft:
        draft.manifest.series = series
        load_into(draft, stored or names, settings, progress)
        minimums, faults_of_input = [], len(draft.manifest.incomplete_reasons)
        if plan:
            evaluators.score_run(draft, plan, progress)
            minimums = evaluators.check_minimums(draft.db, settings)
        session_count = draft.db.value("select count(*) from sessions")
        if not session_count:
            no_verdict.append("no sessions were found")
        if draft.manifest.incomplete_reasons[faults_of_input:]:
            no_verdict.append("scoring stopped before it was done")
        elif not draft.manifest.complete and (minimums or against is not None):
            no_verdict.append("the run is incomplete, so it cannot pass a gate")
        if baseline is not None:
            comparison = compare.compare_draft(draft, baseline, settings)
        if report:
            draft.manifest.report_folder = str((settings.report.folder / draft.manifest.name).absolute())
        made = draft.commit()
    folder = None
    if report and find_spec("tracegrade.report.baseline"):
        with progress.task("Writing the report"):
            folder = reports.write_baseline(made, settings, minimums)
    return RunResult(made, made.name, session_count, folder, minimums, comparison, no_verdict)


def resolve_sources(store: Store, sources: Sequence[Source]) -> tuple[list[str], Run | None]:
    """The sources as text, and the stored run that they name, if they do. A path wins over a run of the same name."""
    if not sources:
        raise UsageError("name at least one source: a file, a folder, a glob, an s3:// prefix or a stored run.")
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
