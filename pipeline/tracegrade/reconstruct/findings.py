"""What is wrong with the telemetry, what that does to the scores, and the fix. The words are in sql/findings/."""

import shlex
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from tracegrade.formatting import format_names
from tracegrade.reconstruct.window import Window
from tracegrade.store import Database, Run, read_sql
from tracegrade.store.database import scan
from tracegrade.store.schema import SQL_FOLDER

_USUAL_LOG_GROUP = "/aws/bedrock-agentcore/runtimes/<agent id>-<endpoint>"


@dataclass(frozen=True)
class Selection:
    """The window and services, and what they chose from: staged files and dated prefixes, or a stored run."""

    period: Window
    file_ids: Sequence[int] = ()
    skipped_days: Collection[date] = ()
    within: Run | None = None
    services: Sequence[str] = ()


def finding_kinds() -> dict[str, dict[str, str]]:
    return tomllib.loads((SQL_FOLDER / "findings" / "kinds.toml").read_text(encoding="utf-8"))


def record_findings(db: Database, selection: Selection, *, has_traces: bool) -> None:
    problems = db.rows(read_sql("findings/in_files"))
    if has_traces:
        problems += db.rows(read_sql("findings/in_traces"))
    if not db.value("select count(*) from sessions"):
        problems += _why_no_sessions(db, selection, has_traces)
    kinds = finding_kinds()
    problems.sort(key=lambda problem: list(kinds).index(problem["kind"]))
    db.insert("findings", [_worded(problem, kinds[problem["kind"]]) for problem in problems])


def _why_no_sessions(db: Database, selection: Selection, has_traces: bool) -> list[dict[str, Any]]:
    (seen,) = db.rows(read_sql("findings/input_totals"))
    problem = {"subject": None, "example": seen["path"]}
    if traces := db.value("select count(*) from traces"):
        return [problem | {"kind": "no_agent_spans", "count": traces}]
    if seen["records"] or selection.skipped_days:
        held = _times_in_words(db, selection) + (_services_in_words(db) if selection.services and has_traces else "")
        return [problem | {"kind": "nothing_selected", "count": seen["records"], "held": held}]
    # Damage has a finding of its own, and the telemetry may be in the part that was not read.
    return [] if seen["damaged"] else [problem | {"kind": "no_telemetry", "count": seen["others"]}]


def _times_in_words(db: Database, selection: Selection) -> str:
    sentences = [f"The window is {selection.period}."] if str(selection.period) else []
    first_ns, last_ns = _times_covered(db, selection)
    if first_ns and last_ns:
        first, last = (datetime.fromtimestamp(ns // 10**9, UTC) for ns in (first_ns, last_ns))
        sentences.append(f"The input covers {first:%FT%TZ} to {last:%FT%TZ}.")
    if days := selection.skipped_days:
        dated = " to ".join(map(str, sorted({min(days), max(days)})))
        sentences.append(f"Files under prefixes dated {dated} were not read.")
    return "".join(f" {sentence}" for sentence in sentences)


def _services_in_words(db: Database) -> str:
    names = db.value("select list(distinct service) from built_traces where service is not null")
    return f" Its services are {format_names(names)}." if names else " It names no service."


def _times_covered(db: Database, selection: Selection) -> tuple[int | None, ...]:
    if selection.within:
        sessions = scan([path]) if (path := selection.within.folder / "sessions.parquet").exists() else "from sessions"
        return db.execute(f"select epoch_ns(min(started_at)), epoch_ns(max(ended_at)) from ({sessions})").fetchall()[0]
    if not selection.file_ids:
        return None, None
    db.set_variables(file_ids=list(selection.file_ids))
    return db.execute(read_sql("findings/input_times")).fetchall()[0]


def _worded(problem: Mapping[str, Any], words: Mapping[str, str]) -> dict[str, Any]:
    subject = problem["subject"] or ""
    values = {
        "count": f"{problem['count']:,}",
        "held": problem.get("held"),
        "quoted": shlex.quote(subject or "*"),
        "log_group": subject if subject.startswith("/") else _USUAL_LOG_GROUP,
    }
    return {**problem, "subject": subject or None, **{name: text.format(**values) for name, text in words.items()}}
