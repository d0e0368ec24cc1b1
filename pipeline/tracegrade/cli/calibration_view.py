"""A judge against its labels, in the terminal."""

from tracegrade.cli.console import print_table, say
from tracegrade.credentials import mask_credentials
from tracegrade.evaluators.calibration.agreement import Calibration
from tracegrade.formatting import format_score
from tracegrade.report.text import plural, shorten

DISAGREEMENTS_SHOWN = 10


def print_calibration(result: Calibration) -> None:
    say(f"{result.evaluator}, against {plural(result.labelled, 'label')}\n", "bold")
    counts = [(grade, *map(str, row)) for grade, row in zip(result.grades, result.confusion, strict=True)]
    print_table(["label \\ judge", *result.grades], counts, right=result.grades)
    figures = {"agreement": result.agreement, "kappa": result.kappa}
    if result.threshold is not None:
        figures[f"sensitivity (above {result.threshold:g})"] = result.sensitivity
        figures |= {"specificity": result.specificity, "corrected mean": result.corrected_mean}
    rows = [
        (
            name,
            format_score(each.value if each else None),
            f"{format_score(each.low)} to {format_score(each.high)}" if each else "",
        )
        for name, each in figures.items()
    ]
    say()
    print_table(["", "value", "95% interval"], rows, right=["value"])
    if result.judge_mean is not None:
        say(f"\nThe judge's own mean is {format_score(result.judge_mean)}. The correction needs a random sample.")
    if count := len(result.disagreements):
        rest = f", the widest {DISAGREEMENTS_SHOWN} (--format json has all)" if count > DISAGREEMENTS_SHOWN else ""
        say(f"\n{plural(count, 'disagreement')}{rest}:")
    for each in result.disagreements[:DISAGREEMENTS_SHOWN]:
        place = " ".join(filter(None, [each.session_id, each.span_id or each.trace_id]))
        say(f"  {place}: labelled {each.label}, judged {each.verdict}")
        if each.explanation:
            say(f"    {shorten(' '.join(mask_credentials(each.explanation).split()), 300)}", "dim")
    say()
