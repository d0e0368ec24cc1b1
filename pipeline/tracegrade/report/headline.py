"""What a reader of a baseline report learns first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tracegrade.compare.history import ScoreHistory
from tracegrade.formatting import format_percent, format_value
from tracegrade.report.markup import as_sentence, name
from tracegrade.report.text import plural
from tracegrade.report.transcripts import Row
from tracegrade.store import Manifest

if TYPE_CHECKING:
    from tracegrade.evaluators.minimums import MinimumResult


@dataclass(frozen=True)
class Headline:
    tone: str  # A verdict; "neutral" or "warning" where nothing was asked of the run.
    title: str
    lines: list[str]


def headline(
    manifest: Manifest,
    minimums: Sequence[MinimumResult],
    *,
    no_verdict: Sequence[str],
    sessions: int,
    falling_short: int,
    scores: Sequence[Row],
    service_scores: Sequence[Row],
    findings: Sequence[Row],
    history: Sequence[ScoreHistory],
    min_coverage: float,
) -> Headline:
    alarms = [finding["summary"] for finding in findings if finding["severity"] != "info"]
    if not sessions:
        return Headline("no_verdict", "No sessions found", alarms or [finding["summary"] for finding in findings])
    lines = [minimum.reason for minimum in minimums if minimum.status != "met"]
    lines += map(as_sentence, no_verdict)
    if manifest.verdict:
        verdict = manifest.verdict.replace("_", " ")
        lines.append(f"Against {name(manifest.against)}: {verdict}. The regression report says why.")
    if not manifest.complete:
        lines.append(f"The figures cover only part of the run. {as_sentence(manifest.incomplete_reasons[0])}")
    lines += [
        f"{name(score.service)}: {score.drift.description}" if score.service else score.drift.description
        for score in history
        if score.drift
    ]
    thin = [score for score in scores if score["gates"] and score["coverage"] < min_coverage]
    lines += [
        f"{name(score['evaluator'])} could be scored on {format_percent(score['coverage'])} of its targets."
        + (f" The evaluator gave {plural(score['errors'], 'error')}." if score["errors"] else "")
        for score in thin
    ]
    if alarms:
        lines.append(f"{plural(findings[0]['alarming'], 'finding')} may affect the figures. First: {alarms[0]}")
    lines += _about_scores(scores, service_scores, sessions, falling_short)
    if outcome := _outcome(manifest, minimums, scores, bool(no_verdict)):
        return Headline(*outcome, lines)
    if thin:
        return Headline("warning", f"{plural(sessions, 'session')}, only partly scored", lines)
    return Headline("neutral", f"{plural(sessions, 'session')} scored", lines)


def _outcome(
    manifest: Manifest, minimums: Sequence[MinimumResult], scores: Sequence[Row], is_undecided: bool
) -> tuple[str, str] | None:
    statuses = {minimum.status for minimum in minimums}
    if "missed" in statuses:
        return "regressed", "A minimum is missed"
    if manifest.verdict == "regressed":
        return "regressed", "Regressed"
    if not manifest.complete:
        return "no_verdict", "Incomplete run"
    if not any(score["scored"] for score in scores):
        return "no_verdict", "Nothing was scored"
    if is_undecided or "no_verdict" in (*statuses, manifest.verdict):
        return "no_verdict", "No verdict"
    if manifest.verdict:
        return manifest.verdict, manifest.verdict.capitalize()
    return ("passed", "Every minimum is met") if statuses else None


def _about_scores(scores: Sequence[Row], service_scores: Sequence[Row], sessions: int, falling_short: int) -> list[str]:
    gating = [score for score in scores if score["gates"]]
    lines = []
    if falling_short:
        # A small service must not fail unseen behind a large one.
        weakest = next((score for score in service_scores if score["gates"] and score["gap"]), gating[0])
        where = f" in {name(weakest['service'])}" if "service" in weakest else ""
        lines.append(
            f"{falling_short:,} of {plural(sessions, 'session')} fell short on a gating score. The weakest is "
            f"{name(weakest['evaluator'])}{where}, at {format_value(weakest['evaluator'], weakest['mean'])}."
        )
    elif any(score["gap"] is not None for score in gating):
        which = "a gating score" if all(s["coverage"] == 1 for s in gating) else "the gating scores that could be made"
        lines.append(f"No session fell short on {which}.")
    if {score["kind"] for score in scores} == {"check"} and any(score["scored"] for score in scores):
        lines.append("Only checks were run. They do not say whether an answer is right: add references or a judge.")
    return lines
