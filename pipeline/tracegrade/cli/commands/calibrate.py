"""`tracegrade calibrate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import STORE, with_flags
from tracegrade.errors import UsageError

if TYPE_CHECKING:
    from tracegrade.evaluators.calibration.agreement import Calibration

DISAGREEMENTS_SHOWN = 10


@app.command()
@with_flags(STORE)
def calibrate(
    run: Annotated[str, Argument(help="The stored run whose scores are checked.", show_default=False)],
    labels: Annotated[Path | None, Option(metavar="FILE", help="A CSV file of labels.")] = None,
    write_sample: Annotated[Path | None, Option(metavar="FILE", help="Write a random sample to label.")] = None,
    size: Annotated[int, Option(min=1, max=100_000, help="Rows of that sample for each evaluator.")] = 100,
    evaluator: Annotated[list[str] | None, Option(metavar="ID", help="Only this evaluator. Repeatable.")] = None,
    threshold: Annotated[
        float | None, Option(help="Scores above this are positive. By default the middle of the scale.")
    ] = None,
    format: Annotated[Literal["table", "json"], Option("--format", help="How to write the result.")] = "table",
    **options: Any,
) -> None:
    """Check a judge against people's labels, and correct its mean by them.

    Example: tracegrade calibrate nightly --write-sample labels.csv, label it, then use --labels labels.csv
    """
    from tracegrade.api import calibrate as api
    from tracegrade.cli.console import say, warn
    from tracegrade.report.text import plural

    if write_sample and not labels:
        count = api.sample_for_labelling(run, write_sample, size=size, evaluators=evaluator, **options)
        say(f"Wrote {plural(count, 'row')} to {write_sample}. Fill in `label` from the top, then pass it as --labels.")
        return
    if write_sample or not labels:
        raise UsageError("give either --labels FILE, or --write-sample FILE to get rows to label.")
    results = api.calibrate(run, labels, threshold=threshold, evaluators=evaluator, **options)
    for result in results:
        if rows := result.unmatched_rows:
            warn(f"{plural(len(rows), 'label')} left out: {result.evaluator} has no score for them. See row {rows[0]}.")
        if format == "table":
            _print(result)
    if format == "json":
        print(json.dumps([asdict(result) for result in results], indent=2))


def _print(result: "Calibration") -> None:
    from tracegrade.cli.console import print_table, say
    from tracegrade.credentials import mask_credentials
    from tracegrade.report.text import format_score, plural, shorten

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
