"""What is wrong with the telemetry, what that does to the scores, and the fix. The words are in sql/findings/."""

import shlex
import tomllib
from collections.abc import Mapping
from typing import Any

from tracegrade.store import Database, read_sql
from tracegrade.store.schema import SQL_FOLDER

_USUAL_LOG_GROUP = "/aws/bedrock-agentcore/runtimes/<agent id>-<endpoint>"


def finding_kinds() -> dict[str, dict[str, str]]:
    return tomllib.loads((SQL_FOLDER / "findings" / "kinds.toml").read_text(encoding="utf-8"))


def record_findings(db: Database, *, has_traces: bool) -> None:
    problems = db.rows(read_sql("findings/in_files"))
    if has_traces:
        problems += db.rows(read_sql("findings/in_traces"))
    if not db.value("select count(*) from sessions"):
        problems.append(_why_no_sessions(db))
    kinds = finding_kinds()
    problems.sort(key=lambda problem: list(kinds).index(problem["kind"]))
    db.insert("findings", [_worded(problem, kinds[problem["kind"]]) for problem in problems])


def _why_no_sessions(db: Database) -> dict[str, Any]:
    (seen,) = db.rows("select sum(records) as records, sum(skipped + rejected) as others, min(path) as path from files")
    if traces := db.value("select count(*) from traces"):
        kind, count = "no_agent_spans", traces
    elif seen["records"]:
        kind, count = "nothing_selected", seen["records"]
    else:
        kind, count = "no_telemetry", seen["others"] or 0
    return {"kind": kind, "subject": None, "count": count, "example": seen["path"]}


def _worded(problem: Mapping[str, Any], words: Mapping[str, str]) -> dict[str, Any]:
    subject = problem["subject"] or ""
    values = {
        "count": f"{problem['count']:,}",
        "quoted": shlex.quote(subject or "*"),
        "log_group": subject if subject.startswith("/") else _USUAL_LOG_GROUP,
    }
    return {**problem, "subject": subject or None, **{name: text.format(**values) for name, text in words.items()}}
