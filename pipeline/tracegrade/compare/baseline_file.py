"""Writes baseline.json: all that a comparison needs of one run, and no conversation text.

Every run does this, so it is SQL and orjson alone. The same data always gives the same bytes.
"""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson

from tracegrade.errors import UsageError
from tracegrade.settings import Settings
from tracegrade.store import Database, Manifest, read_sql

FORMAT, FORMAT_VERSION = "tracegrade-baseline", 1


def fingerprint(text: str) -> str:
    """What stands for a prompt in a baseline file and in a comparison."""
    return sha256(text.encode()).hexdigest()[:12]


def write_baseline_file(db: Database, manifest: Manifest, settings: Settings, path: Path) -> None:
    path.write_bytes(baseline_bytes(db, manifest, settings))


def baseline_bytes(db: Database, manifest: Manifest, settings: Settings) -> bytes:
    db.execute(f"create or replace temp table numbered_sessions as {read_sql('compare/numbered_sessions')}")
    evaluators = db.rows("select * exclude (run, description) from evaluators order by evaluator")
    has_labels = any(evaluator["kind"] in ("judge", "imported") for evaluator in evaluators)
    (columns,) = db.rows(read_sql("compare/session_columns"))
    marks = db.execute(read_sql("compare/marks")).fetchall() + _attribute_marks(db, manifest, settings)
    parts = {
        "format": _json(FORMAT),
        "format_version": _json(FORMAT_VERSION),
        "incomplete_reasons": _json(manifest.incomplete_reasons),
        "evaluators": _list(map(_json, evaluators)),
        "summary": _rows(db, "select * exclude (run) from summary order by evaluator"),
        "service_summary": _rows(db, "select * exclude (run) from service_summary order by service, evaluator"),
        "findings": _rows(db, "select kind, severity, subject, count, summary from findings order by all"),
        "labels": _rows(db, read_sql("compare/labels")) if has_labels else "[]",
        "attributes": _json(settings.gate.attributes),
        "user_attribute": _json(settings.gate.user),
        "sessions": _object((name, column or "[]") for name, column in columns.items()),
        "scores": _object(db.execute(read_sql("compare/scores")).fetchall()),
        "marks": _list(mark for (mark,) in marks),
    }
    return f"{_object(parts.items())}\n".encode()


def _attribute_marks(db: Database, manifest: Manifest, settings: Settings) -> list[tuple[Any, ...]]:
    names = [(name, False) for name in settings.gate.attributes]
    names += [(settings.gate.user, True)] if settings.gate.user else []
    if not names:
        return []
    asked = [
        {"name": name, "pointer": "/" + name.replace("~", "~0").replace("/", "~1"), "is_private": is_private}
        for name, is_private in names
    ]
    try:
        return db.execute(read_sql("compare/attribute_marks"), {"attributes": _json(asked)}).fetchall()
    except UsageError as error:
        raise UsageError(
            f"cannot read {', '.join(repr(name) for name, _ in names)} from the run {manifest.name!r}: attributes are "
            "in the store's staged/ folder, which this copy lacks. Load the archive again, or compare without them."
        ) from error


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


def _rows(db: Database, query: str) -> str:
    """Rounded, because the last digits of a sum depend on the order in which threads finish."""
    return _list(
        _json({name: round(value, 9) if isinstance(value, float) else value for name, value in row.items()})
        for row in db.rows(query)
    )


def _list(items: Iterable[str]) -> str:
    """One item a line, so that a committed file's diffs can be read."""
    return "[\n" + ",\n".join(items) + "\n]"


def _object(members: Iterable[tuple[str, str]]) -> str:
    return "{\n" + ",\n".join(f"{_json(name)}: {value}" for name, value in members) + "\n}"
