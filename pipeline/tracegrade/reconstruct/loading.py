"""The steps from sources to a draft's sessions, in order."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version

from tracegrade.archives import InputFile, list_files
from tracegrade.archives.losses import material_losses
from tracegrade.errors import UsageError
from tracegrade.progress import Progress
from tracegrade.reconstruct.engines import Engine, LocalEngine, RayEngine
from tracegrade.reconstruct.findings import Selection, record_findings
from tracegrade.reconstruct.prices import own_rates
from tracegrade.reconstruct.slicing import build
from tracegrade.reconstruct.staging import StagedFile, stage
from tracegrade.reconstruct.versions import rules_version
from tracegrade.reconstruct.window import nanoseconds, window
from tracegrade.reconstruct.workspace import Workplace
from tracegrade.settings import Settings
from tracegrade.store import Draft, Run, read_sql
from tracegrade.store.database import scan
from tracegrade.store.manifest import FORMAT_VERSION
from tracegrade.store.resources import usable_memory, usable_workers

REASONS_KEPT = 20


def load(draft: Draft, sources: Sequence[str], settings: Settings, progress: Progress) -> None:
    """Fill the draft with the sources' sessions, files and findings."""
    manifest, period = draft.manifest, window(settings.load)
    if period.until != settings.load.until:
        progress.note(f"--until is moved back to {period.until:%FT%TZ}: later sessions may not have arrived in full.")
    listing = list_files(
        sources,
        scratch=draft.scratch,
        exclude=[draft.store.root, settings.report.folder],
        earliest=period.read_from,
        latest=period.read_until,
    )
    memory = usable_memory(settings.load.memory)
    workers = usable_workers(memory)
    engine: Engine = RayEngine() if settings.load.engine == "ray" else LocalEngine(workers)
    workplace = Workplace(draft.store.root, draft.scratch, memory // workers, engine.workers_per_process)
    # Closing it sooner would give back to the system memory that scoring and the report must then fault in again.
    draft.ending.callback(workplace.close)
    staged = stage(listing.files, workplace, engine, progress)
    manifest.slices = build(draft.db, staged, period, settings.load.scopes, workplace, engine, progress)
    manifest.sources = list(sources)
    manifest.batches = sorted({file.batch for file in staged})
    manifest.versions |= {"rules": rules_version(), "genai_prices": version("genai-prices")}
    _account_for(draft, listing.files, staged)
    file_ids = [file.file_id for file in staged]
    _roll_up(draft, settings, Selection(period, file_ids, listing.skipped_days, services=settings.load.services))


def reuse(draft: Draft, run: Run, settings: Settings) -> None:
    """Fill the draft with a stored run's sessions, or with those of them that the settings keep."""
    scopes = run.manifest.settings.get("load", {}).get("scopes", [])
    if set(settings.load.scopes) - set(scopes):
        raise UsageError(f"the run {run.name!r} was loaded with other scopes. To admit more, run on its archive again.")
    manifest = draft.manifest
    manifest.sources, manifest.batches, manifest.slices = (
        run.manifest.sources,
        run.manifest.batches,
        run.manifest.slices,
    )
    manifest.versions |= run.manifest.versions
    draft.db.execute(f"insert into files by name select * exclude (run) from ({scan([run.folder / 'files.parquet'])})")
    period = window(settings.load).within(run.manifest)
    _roll_up(draft, settings, Selection(period, within=run, services=settings.load.services))


def _account_for(draft: Draft, files: Sequence[InputFile], staged: Sequence[StagedFile]) -> None:
    rows = [found.account | {"path": file.path, "bytes": file.size} for file, found in zip(files, staged, strict=True)]
    for row, loss in zip(rows, material_losses(rows), strict=True):
        row["damage"] = row["damage"] or loss
    draft.db.insert("files", rows)


def _roll_up(draft: Draft, settings: Settings, selection: Selection) -> None:
    db, manifest, period = draft.db, draft.manifest, selection.period
    manifest.versions |= {"tracegrade": version("tracegrade"), "store_format": FORMAT_VERSION}
    manifest.settings.setdefault("load", {}).update(
        since=period.since and period.since.isoformat(), until=period.until and period.until.isoformat()
    )
    cut = db.rows("select path, coalesce(damage, truncation) as cause from files where cause is not null order by path")
    manifest.incomplete_reasons += [f"{file['path']}: {file['cause']}" for file in cut[:REASONS_KEPT]]
    if len(cut) > REASONS_KEPT:
        manifest.incomplete_reasons.append(f"{len(cut) - REASONS_KEPT} more files are cut or damaged")
    if settings.prices:
        db.insert("prices", [{"model": model, **asdict(own_rates(price))} for model, price in settings.prices.items()])
    if manifest.slices:
        db.set_variables(
            since_ns=nanoseconds(period.since),
            until_ns=nanoseconds(period.until),
            services=settings.load.services or None,
            sessions=settings.load.sessions or None,
        )
        db.execute(read_sql("rollup/run_traces"))
        if selection.within:
            kept = scan([selection.within.folder / "traces.parquet"])
            db.execute(f"delete from run_traces where session_id not in (select session_id from ({kept}))")
        for step in ("traces", "sessions"):
            db.execute(read_sql(f"rollup/{step}"))
    record_findings(db, selection, has_traces=bool(manifest.slices))
    db.execute("drop table if exists run_traces")
