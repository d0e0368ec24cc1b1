"""Can this archive be evaluated, and if not, what should be changed?"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

from tracegrade.api.inventory import Inventory
from tracegrade.api.run import Source, load_into, resolve_sources
from tracegrade.evaluators import attach_references, plan_scoring
from tracegrade.progress import SILENT, Progress
from tracegrade.settings import Options, Settings, load_settings
from tracegrade.store import Store


def doctor(*sources: Source, progress: Progress = SILENT, **options: Unpack[Options]) -> Inventory:
    """Load the sources as `run` would, and say what is wrong with them. Nothing is scored, and nothing is kept."""
    settings = load_settings(options)
    store = Store(settings.store, settings.load.memory)
    names, stored = resolve_sources(store, sources)
    if stored:
        with stored.connect() as db:
            return Inventory.of(db, stored.manifest)
    # No judge is called, so none needs to be ready.
    plan = plan_scoring(
        load_settings({"config": Settings(), "references": settings.scoring.references}), names, progress
    )
    with TemporaryDirectory() as folder, Store(Path(folder), settings.load.memory).drafting("doctor") as draft:
        load_into(draft, names, settings, progress)
        attach_references(draft, plan)
        return Inventory.of(draft.db, draft.manifest)
