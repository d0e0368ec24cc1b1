"""Verdicts that were paid for. Each run appends to a file of its own, so runs need no lock and a kill loses nothing."""

import glob
import secrets
import threading
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

import orjson

from tracegrade.evaluators.per_session.score import Score
from tracegrade.store import Database, read_sql

_COLUMNS = {"key": "varchar", "value": "double", "label": "varchar", "explanation": "varchar", "file": "varchar"}


def verdict_key(*parts: object) -> str:
    return sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


class VerdictCache:
    """`add` may be called from any thread; the rest only from the one that owns the database."""

    def __init__(self, folder: Path, db: Database) -> None:
        self._db, self._own = db, folder / f"{secrets.token_hex(12)}.jsonl"
        self._lock = threading.Lock()
        self._fresh: list[dict[str, object]] = []
        self.files_used: set[str] = set()
        db.create("known_verdicts", _COLUMNS, [])
        if files := sorted(folder.glob("*.jsonl")):
            db.set_variables(verdict_files=[glob.escape(str(path)) for path in files])
            db.execute(read_sql("judges/known_verdicts"))

    def find(self, keys: Iterable[str]) -> dict[str, Score]:
        with self._lock:
            fresh, self._fresh = self._fresh, []
        if fresh:
            self._db.create("fresh_verdicts", _COLUMNS, fresh)
            self._db.execute("insert into known_verdicts select * from fresh_verdicts")
        self._db.create("wanted_verdicts", {"key": "varchar"}, [{"key": key} for key in keys])
        # Two runs at once may both have asked. Every later run must take the same one of their answers.
        rows = self._db.rows(
            "select distinct on (key) * from known_verdicts semi join wanted_verdicts using (key) order by key, file"
        )
        self.files_used.update(row["file"] for row in rows)
        return {row["key"]: Score(row["value"], row["explanation"], row["label"]) for row in rows}

    def add(self, key: str, score: Score) -> None:
        row = {"key": key, "value": score.value, "label": score.label, "explanation": score.explanation}
        with self._lock, self._own.open("ab") as file:
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
            self._fresh.append({**row, "file": self._own.name})
            self.files_used.add(self._own.name)
