"""What a reader of a baseline report learns first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tracegrade.compare.result import ScoreHistory
from tracegrade.report.markup import as_sentence, name
from tracegrade.report.text import format_percent, format_value, plural
from tracegrade.store import Manifest

if TYPE_CHECKING:
    from tracegrade.evaluators.minimums import MinimumResult

Row = dict[str, Any]


@dataclass(frozen=True)
class Headline:
    tone: str  # A verdict, or "neutral" where nothing was asked of the run.
    title: str
    lines: list[str]


def headline(
    manifest: Manifest,
    minimums: Sequence["MinimumResult"],
    *,
    sessions: int,
    falling_short: int,
    scores: Sequence[Row],
    findings: Sequence[Row],
    history: Sequence[ScoreHistory],
    min_coverage: float,
) -> Headline:
    alarms = [finding["summary"] for finding in findings if finding["severity"] != "info"]
    if not sessions:
        return Headline("no_verdict", "No sessions found", alarms or [finding["summary"] for finding in findings])
    lines = [minimum.reason for minimum in minimums if minimum.status != "met"]
    if manifest.verdict:
        lines.append(f"Verdict against {name(manifest.against)}: {manifest.verdict.replace('_', ' ')}.")
    if not manifest.complete:
        lines.append(f"The figures cover only part of the run. {as_sentence(manifest.incomplete_reasons[0])}")
    lines += [score.drift.description for score in history if score.drift]
    lines += _about_scores(scores, sessions, falling_short, min_coverage)
    if alarms:
        lines.append(f"{plural(findings[0]['alarming'], 'finding')} may affect the figures. First: {alarms[0]}")
    return Headline(*_outcome(manifest, minimums, sessions, scores), lines)


def _outcome(
    manifest: Manifest, minimums: Sequence["MinimumResult"], sessions: int, scores: Sequence[Row]
) -> tuple[str, str]:
    statuses = {minimum.status for minimum in minimums}
    if "missed" in statuses:
        return "regressed", "A minimum is missed"
    if manifest.verdict == "regressed":
        return "regressed", "Regressed"
    if not manifest.complete:
        return "no_verdict", "Incomplete run"
    if not any(score["scored"] for score in scores):
        return "no_verdict", "Nothing was scored"
    if "no_verdict" in (*statuses, manifest.verdict):
        return "no_verdict", "No verdict"
    if manifest.verdict:
        return manifest.verdict, manifest.verdict.capitalize()
    return ("passed", "Every minimum is met") if statuses else ("neutral", f"{plural(sessions, 'session')} evaluated")


def _about_scores(scores: Sequence[Row], sessions: int, falling_short: int, min_coverage: float) -> list[str]:
    gating = [score for score in scores if score["gates"]]
    lines = []
    if falling_short:
        weakest = gating[0]
        lines.append(
            f"{falling_short:,} of {plural(sessions, 'session')} fell short on a gating score. The weakest is "
            f"{name(weakest['evaluator'])}, at {format_value(weakest['evaluator'], weakest['mean'])}."
        )
    elif any(score["gap"] is not None for score in gating):
        lines.append("No session fell short on a gating score.")
    if {score["kind"] for score in scores if score["scored"]} == {"check"}:
        lines.append("Only checks were run. They do not say whether an answer is right: add references or a judge.")
    return lines + [
        f"{name(score['evaluator'])} was scored on only {format_percent(score['coverage'])} of its targets."
        for score in gating
        if score["coverage"] is not None and score["coverage"] < min_coverage
    ]
