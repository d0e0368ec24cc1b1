"""Score hand-built sessions through the public API."""

import json
from pathlib import Path

from support.telemetry import write_archive
from tracegrade.api.run import run
from tracegrade.progress import Progress


class Notes(Progress):
    def __init__(self):
        self.notes = []

    def note(self, message):
        self.notes.append(message)


def score(folder: Path, sessions, references=None, **options):
    """The stored run. References are saved inside the archive's folder, where `run` finds them."""
    archive = write_archive(folder / "archive", sessions)
    if references is not None:
        (archive / "references.json").write_text(json.dumps(references))
    return run(archive, store=folder / "store", report=False, **options).run


def rows(stored, query):
    with stored.connect() as db:
        return db.execute(query).fetchall()
