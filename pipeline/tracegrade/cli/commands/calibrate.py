"""`tracegrade calibrate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import STORE, with_flags
from tracegrade.errors import UsageError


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
    from tracegrade.cli.calibration_view import print_calibration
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
            print_calibration(result)
    if format == "json":
        print(json.dumps([asdict(result) for result in results], indent=2))
