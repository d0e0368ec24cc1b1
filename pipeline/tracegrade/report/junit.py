"""A comparison as JUnit XML. It has a failure or an error exactly when the command exits with one."""

from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tracegrade.compare.result import Comparison, EvaluatorChange
from tracegrade.formatting import format_interval, format_p_value, format_value
from tracegrade.report.markup import name, shareable

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(comparison: Comparison, findings: Mapping[str, Sequence[Mapping[str, Any]] | None]) -> bytes:
    root = Element("testsuites", name="tracegrade")
    title = f"{name(comparison.baseline.name)} vs {name(comparison.candidate.name)}"
    suite = SubElement(root, "testsuite", name=title)

    def add_case(service: str | None, subject: str, verdict: str, reason: str, details: Sequence[str] = ()) -> None:
        group = f"tracegrade.{name(service)}" if service else "tracegrade"
        case = SubElement(suite, "testcase", classname=group, name=subject, time="0")
        if verdict != "passed":
            tag = _outcome(verdict, comparison)
            SubElement(case, tag, {} if tag == "skipped" else {"type": verdict}, message=shareable(reason))
            case[0].text = shareable("\n".join([reason, *details]))

    causes = [f"Possible cause: {cause.description}" for cause in comparison.causes]
    add_case(None, "verdict", comparison.verdict, " ".join(comparison.reasons), causes)
    for change in comparison.evaluators:
        if change.gates:
            add_case(change.service, name(change.evaluator), change.verdict, change.reason, [_figures(change)])
    for rule in comparison.rules:
        add_case(rule.service, f"{rule.kind}: {name(rule.subject)}", rule.verdict, rule.reason)

    notes = [f"Warning: {warning}" for warning in comparison.warnings] + [
        f"Finding in the {side} ({finding['kind']}): {finding['summary']} {finding['remedy'] or ''}"
        for side, found in findings.items()
        for finding in found or ()
    ]
    SubElement(suite, "system-out").text = "\n".join(map(shareable, [comparison.method, *causes, *notes]))
    for element in (root, suite):
        element.attrib |= {total: str(len(suite.findall(f".//{tag}"))) for total, tag in _COUNTED.items()}
        element.set("time", "0")
    del root.attrib["skipped"]  # Strict readers allow it on a suite only.
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _outcome(verdict: str, comparison: Comparison) -> str:
    if not comparison.exit_code or (verdict == "inconclusive" and not comparison.strict):
        return "skipped"
    return "error" if verdict == "no_verdict" else "failure"


def _figures(change: EvaluatorChange) -> str:
    evaluator = change.evaluator
    return (
        f"Baseline {format_value(evaluator, change.baseline)}, candidate {format_value(evaluator, change.candidate)}, "
        f"95% interval of the change {format_interval(evaluator, change.ci_low, change.ci_high, signed=True)}, "
        f"p {format_p_value(change.p_value)}."
    )
