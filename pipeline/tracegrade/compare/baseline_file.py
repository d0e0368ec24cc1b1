"""Writes baseline.json: all that a comparison needs of one run, with no conversation text and no credential.

Every run does this, so it is SQL and orjson alone. The same data always gives the same bytes.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import orjson

from tracegrade.compare.packing import as_gaps, packed
from tracegrade.credentials import mask_credentials
from tracegrade.errors import UsageError
from tracegrade.settings import Settings
from tracegrade.store import Database, Manifest, read_sql

if TYPE_CHECKING:
    from tracegrade.compare.result import Measure

FORMAT, FORMAT_VERSION = "tracegrade-baseline", 1
PLAIN_SESSIONS = 1000
"""A larger run is packed, and keeps the ids of only this many sessions: they serve as examples, and decide nothing."""
USAGE_METRICS: dict[str, Measure] = {
    "Check.Latency": "latency_ms",
    "Check.Tokens": "tokens",
    "Check.Cost": "cost_usd",
}
"""Their scores are columns of `sessions`, so the file does not hold them twice."""
_HASHED_MARKS = ("reference", "system_prompt", "user")


def fingerprint(text: str) -> str:
    """What stands for a prompt in a baseline file and in a comparison."""
    return sha256(text.encode()).hexdigest()[:12]


@lru_cache(maxsize=4096)
def masked_name(name: str) -> str:
    """A name as a baseline file holds it. Names that differ only in a credential stay different."""
    masked = mask_credentials(name) if name.strip("0123456789abcdef-") else name  # Most ids are UUIDs.
    return name if masked == name else f"{masked}#{fingerprint(name)[:8]}"


def baseline_bytes(db: Database, manifest: Manifest, settings: Settings) -> bytes:
    db.execute(f"create or replace temp table numbered_sessions as {read_sql('compare/numbered_sessions')}")
    count = db.value("select count(*) from numbered_sessions")
    has_labels = db.value("select bool_or(kind in ('judge', 'imported')) from evaluators")
    marks = db.execute(read_sql("compare/marks")).fetchall() + _attribute_marks(db, manifest, settings)
    by_session = {
        "sessions": _sessions(db, id_step=math.ceil(count / PLAIN_SESSIONS)),
        "scores": _scores(db),
        "marks": _list(_mark(*mark) for mark in marks),
    }
    parts = {
        "format": _json(FORMAT),
        "format_version": _json(FORMAT_VERSION),
        "incomplete_reasons": _json([mask_credentials(reason) for reason in manifest.incomplete_reasons]),
        "evaluators": _rows(db, "select * exclude (run, description) from evaluators order by evaluator"),
        "summary": _rows(db, "select * exclude (run) from summary order by evaluator"),
        "service_summary": _rows(db, "select * exclude (run) from service_summary order by service, evaluator"),
        "findings": _rows(db, "select kind, severity, subject, count, summary from findings order by all"),
        "labels": _rows(db, read_sql("compare/labels")) if has_labels else "[]",
        "attributes": _json(settings.gate.attributes),
        "user_attribute": _json(settings.gate.user),
        **{name: packed(text) if count > PLAIN_SESSIONS else text for name, text in by_session.items()},
    }
    return f"{_object(parts.items())}\n".encode()


def _sessions(db: Database, id_step: int) -> str:
    db.set_variables(id_step=id_step)
    (columns,) = db.rows(read_sql("compare/session_columns"))
    for name in ("session_id", "scenario"):
        names = orjson.loads(columns[name] or "[]")
        masked = {each: masked_name(each) for each in set(names) if each}
        columns[name] = _json(list(map(masked.get, names)))
    return _object((name, column or "[]") for name, column in columns.items())


def _scores(db: Database) -> str:
    db.set_variables(usage_metrics=list(USAGE_METRICS))
    return _object(
        (masked_name(evaluator), _json([(score, as_gaps(places)) for score, places in orjson.loads(groups)]))
        for evaluator, groups in db.execute(read_sql("compare/scores")).fetchall()
    )


def _mark(kind: str, subject: str, detail: str | None, places: list[int] | None) -> str:
    if kind == "tools":
        subject = _json([(tool and masked_name(tool), schema) for tool, schema in orjson.loads(subject)])
    elif kind == "attribute":
        detail = detail and masked_name(detail)
    elif kind not in _HASHED_MARKS:
        subject, detail = masked_name(subject), detail and " ".join(map(masked_name, detail.split()))
    return _json([kind, subject, detail, as_gaps(places)])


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
    return _list(_json({name: _cell(value) for name, value in row.items()}) for row in db.rows(query))


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 9)  # The last digits of a sum depend on the order in which threads finish.
    return masked_name(value) if isinstance(value, str) else value


def _list(items: Iterable[str]) -> str:
    """One item a line, so that a committed file's diffs can be read."""
    return "[\n" + ",\n".join(items) + "\n]"


def _object(members: Iterable[tuple[str, str]]) -> str:
    return "{\n" + ",\n".join(f"{_json(name)}: {value}" for name, value in members) + "\n}"
