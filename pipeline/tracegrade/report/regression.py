"""The report on a comparison: regression.html, .md, .json and .xml."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import orjson

from tracegrade.compare.result import SETUP_KINDS, Cause, Comparison
from tracegrade.credentials import mask_credentials
from tracegrade.report.diffs import definition_diff, trajectory_diff
from tracegrade.report.folders import write_file
from tracegrade.report.junit import junit_xml
from tracegrade.report.rendering import render_markdown, render_page
from tracegrade.report.transcripts import Transcript, read_transcripts
from tracegrade.settings import Settings
from tracegrade.store import Database, Run, read_sql

CAUSES_ILLUSTRATED = 3
DIFFS_SHOWN = 5


def write_regression(comparison: Comparison, baseline: Run | None, candidate: Run | None, settings: Settings) -> Path:
    """Write the comparison's reports, and return their folder. A side that is a baseline file has no run."""
    folder = settings.report.folder / f"{comparison.baseline.name}-vs-{comparison.candidate.name}"
    with ExitStack() as stack:
        before, after = (stack.enter_context(run.connect()) if run else None for run in (baseline, candidate))
        findings = {"baseline": _findings(before), "candidate": _findings(after)}
        judging = {"baseline": _judging(before), "candidate": _judging(after)}
        facts = {"comparison": comparison, "findings": findings, "judging": judging}
        facts |= _evidence(comparison, before, after, settings)
    write_file(folder / "regression.html", render_page("regression.html", **facts))
    write_file(folder / "regression.md", render_markdown("regression.md", **facts))
    write_file(folder / "regression.xml", junit_xml(comparison, findings))
    document = _masked(comparison.to_dict() | {"findings": _without_totals(findings)})
    write_file(folder / "regression.json", orjson.dumps(document, option=orjson.OPT_INDENT_2) + b"\n")
    return folder


def _findings(db: Database | None) -> list[dict[str, Any]] | None:
    return db.rows(read_sql("report/findings")) if db else None


def _judging(db: Database | None) -> list[dict[str, Any]]:
    return db.rows("select cost_usd from judge_usage") if db else []


def _descriptions(db: Database | None) -> dict[str, str]:
    return dict(db.execute("select evaluator, description from evaluators").fetchall()) if db else {}


def _without_totals(findings: dict[str, list[dict[str, Any]] | None]) -> dict[str, Any]:
    return {
        side: rows and [{key: row[key] for key in row if key not in ("total", "alarming")} for row in rows]
        for side, rows in findings.items()
    }


def _evidence(
    comparison: Comparison, before: Database | None, after: Database | None, settings: Settings
) -> dict[str, Any]:
    """The transcripts and differences that illustrate the causes and the broken scenarios."""
    content, wanted = settings.report.content, settings.report.transcripts
    broken = [scenario for scenario in comparison.scenarios if scenario.status == "broken"]
    causes = comparison.causes[: min(CAUSES_ILLUSTRATED, wanted)]

    def transcripts(db: Database | None, side: str) -> dict[str, Transcript]:
        examples = [getattr(scenario, f"{side}_example") for scenario in broken[:wanted]]
        examples += [example for cause in causes for example in getattr(cause, f"{side}_examples")[:1]]
        return read_transcripts(db, filter(None, examples), content=content) if db else {}

    redefined = [cause for cause in comparison.causes if cause.kind in ("system_prompt", "tool_schema")]
    return {
        "content": content,
        "descriptions": _descriptions(before) | _descriptions(after),
        "symptom": _symptom(comparison),
        "paired_services": {service.service for service in comparison.services if service.paired},
        "broken": broken,
        "fixed": sum(scenario.status == "fixed" for scenario in comparison.scenarios),
        "scenarios_illustrated": wanted,
        "causes_illustrated": len(causes),
        "transcripts": {"baseline": transcripts(before, "baseline"), "candidate": transcripts(after, "candidate")},
        "trajectory_diff": trajectory_diff,
        "diffs": {
            cause: definition_diff(cause, before, after)
            for cause in redefined[:DIFFS_SHOWN]
            if content and before and after
        },
    }


def _symptom(comparison: Comparison) -> Cause | None:
    """A new prompt or model is the first cause whenever there is one, so the headline adds what the agent now does."""
    if not comparison.causes or (first := comparison.causes[0]).kind not in SETUP_KINDS:
        return None
    return next((c for c in comparison.causes if c.kind not in SETUP_KINDS and c.service == first.service), None)


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return mask_credentials(value) if isinstance(value, str) else value
