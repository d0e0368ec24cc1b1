"""A comparison in the terminal: the verdict, the likely causes, then the figures."""

import sys
from collections.abc import Sequence
from itertools import groupby

from rich.text import Text

from tracegrade.cli.console import note, print_table, say, text, warn
from tracegrade.compare.result import Comparison, EvaluatorChange, Ratio, Verdict
from tracegrade.compare.scale import worse_sign
from tracegrade.credentials import mask_credentials
from tracegrade.formatting import format_interval, format_p_value, format_percent, format_value
from tracegrade.report.text import plural

MOST_LINES = 10
_STYLES = {"regressed": "red", "no_verdict": "magenta", "inconclusive": "yellow", "passed": "green"}
_MEASURES = {"latency_ms": "latency", "tokens": "tokens", "cost_usd": "cost"}


def print_comparison(comparison: Comparison) -> None:
    before, after = comparison.baseline, comparison.candidate
    heading = f"{comparison.verdict.replace('_', ' ').upper()}: {after.name} against {before.name}"
    say(heading, f"bold {_STYLES[comparison.verdict]}")
    _print_lines(comparison.reasons)
    say(f"\n{plural(before.sessions, 'session')} before, {after.sessions:,} after. {comparison.method}")
    _print_causes(comparison)
    _print_scores(comparison)
    _print_usage(comparison)
    _print_scenarios(comparison)
    _print_slices(comparison)
    _print_notes(comparison)
    if comparison.report_folder:
        say(f"\nReport: {comparison.report_folder / 'regression.html'}")


def print_comparison_json(comparison: Comparison) -> None:
    """regression.json itself, so that the two cannot differ."""
    assert comparison.report_folder
    sys.stdout.write((comparison.report_folder / "regression.json").read_text(encoding="utf-8"))
    _print_notes(comparison)
    for reason in comparison.reasons if comparison.verdict == "no_verdict" else ():
        note(f"no verdict: {mask_credentials(reason)}")


def _print_causes(comparison: Comparison) -> None:
    if not comparison.causes:
        if comparison.verdict == "regressed" and comparison.usage:  # Results alone have neither usage nor causes.
            say(
                "\nNo change in tools, models or prompts stands out from noise. This can miss a change in a few "
                "scenarios, and cannot see wrong values or answers."
            )
        return
    order = ", most likely cause first" if comparison.verdict == "regressed" else ""
    say(f"\nWhat changed{order} (evidence, not proof)", "bold")
    lines = []
    for rank, cause in enumerate(comparison.causes, 1):
        links = ", ".join(link.evaluator for link in cause.goes_with[:3])
        line = f"{rank}. {_in(cause.service)}{cause.description}" + (f" Goes with worse {links}." if links else "")
        lines.append(line + "".join(f"\n     for example {example}" for example in cause.candidate_examples[:1]))
    _print_lines(lines)


def _print_scores(comparison: Comparison) -> None:
    """Those that gate, and those that only inform if they got worse."""
    changes = [each for each in comparison.evaluators if each.gates or each.verdict == "regressed"]
    if not changes:
        return
    headings = ["service", "score", "before", "after", "change", "95% interval", "p", "could show", "verdict"]
    first = 0 if any(change.service for change in changes) else 1
    say()
    print_table(headings[first:], [_score_row(change)[first:] for change in changes], right=headings[2:8])
    say("could show: the smallest drop that this much data would catch four times in five, or did catch", "dim")
    for service in comparison.services:
        own = [each for each in changes if each.gates and each.service == service.service]
        if service.verdict == "inconclusive" and (more := _trials_to_settle(own)):
            what = f"{plural(more, 'more trial')} of each scenario" if service.paired else plural(more, "more session")
            say(f"{_in(service.service)}About {what} on each side would settle it.")


def _trials_to_settle(changes: Sequence[EvaluatorChange]) -> int:
    """One score that regresses settles the gate, but a pass takes them all."""
    needed = [(each, each.more_trials) for each in changes if each.more_trials]
    failing = [
        more for each, more in needed if (each.delta or 0) * worse_sign(each.lower_is_better) >= (each.tolerance or 0)
    ]
    return min(failing) if failing else max((more for _, more in needed), default=0)


def _score_row(change: EvaluatorChange) -> list[str | Text]:
    name, is_tested = change.evaluator, change.delta is not None
    return [
        change.service or "",
        name + (" (lower is better)" if change.lower_is_better else ""),
        format_value(name, change.baseline),
        format_value(name, change.candidate),
        format_value(name, change.delta, signed=True) if is_tested else "",
        format_interval(name, change.ci_low, change.ci_high, signed=True) if is_tested else "",
        format_p_value(change.p_value) if is_tested else "",
        format_value(name, change.detectable_drop) if change.detectable_drop else "none" if is_tested else "",
        _verdict(change.verdict) if change.gates else "worse (does not gate)",
    ]


def _verdict(verdict: Verdict) -> Text:
    return text(verdict.replace("_", " "), _STYLES[verdict])


def _print_usage(comparison: Comparison) -> None:
    lines = []
    for service, changes in groupby(comparison.usage, lambda change: change.service):
        if parts := [
            f"{_MEASURES[each.measure]} {_ratio(each.typical_ratio)}" for each in changes if each.typical_ratio
        ]:
            lines.append(_in(service) + ", ".join(parts))
    if lines:
        say("\nA typical session", "bold")
        _print_lines(lines)


def _ratio(ratio: Ratio) -> str:
    interval = f" ({ratio.ci_low - 1:+z.0%} to {ratio.ci_high - 1:+z.0%})" if ratio.ci_low and ratio.ci_high else ""
    return f"{ratio.value - 1:+z.0%}{interval}"


def _print_scenarios(comparison: Comparison) -> None:
    lines = []
    for status, changes in groupby(comparison.scenarios, lambda change: change.status):
        names = [_in(change.service) + change.scenario for change in changes]
        more = f" and {len(names) - MOST_LINES:,} more" if len(names) > MOST_LINES else ""
        lines.append(f"{status} ({len(names):,}): {', '.join(names[:MOST_LINES])}{more}")
    if lines:
        say("\nScenarios", "bold")
        _print_lines(lines)


def _print_slices(comparison: Comparison) -> None:
    if comparison.slices:
        say("\nSlices that got worse (they never gate)", "bold")
        lines = [
            f"{_in(each.service)}{each.by} = {each.value}: {each.evaluator} from "
            f"{format_value(each.evaluator, each.baseline)} to {format_value(each.evaluator, each.candidate)}"
            for each in comparison.slices
            if each.worse
        ]
        _print_lines(lines or ["None beyond noise. The report has every slice."])
    if moved := [share for share in comparison.mix if share.moved]:
        say("\nThe traffic mix moved", "bold")
        _print_lines(
            [
                f"{_in(each.service)}{each.by} = {each.value}: from {format_percent(each.baseline_share)} to "
                f"{format_percent(each.candidate_share)} of sessions"
                for each in moved
            ]
        )


def _print_notes(comparison: Comparison) -> None:
    for warning in comparison.warnings:
        warn(mask_credentials(warning))


def _print_lines(lines: Sequence[str]) -> None:
    for line in lines[:MOST_LINES]:
        say(f"  {mask_credentials(line)}")
    if len(lines) > MOST_LINES:
        say(f"  and {len(lines) - MOST_LINES:,} more in the report")


def _in(service: str | None) -> str:
    return f"{service}: " if service else ""
