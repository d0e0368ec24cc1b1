"""`tracegrade compare`."""

from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import GATE, JUDGE, LOAD, REPORT, SCORING, STORE, with_flags


@app.command()
@with_flags(GATE, SCORING, LOAD, JUDGE, REPORT, STORE)
def compare(
    baseline: Annotated[str, Argument(help="What to compare with: a run's name, a baseline.json or an archive.")],
    candidate: Annotated[str, Argument(help="What to judge: a run's name, a baseline.json or an archive.")],
    format: Annotated[Literal["table", "json"], Option("--format", help="How the result is printed.")] = "table",
    **options: Any,
) -> None:
    """Tell whether an agent got worse, and what changed. Exits 1 if it regressed, and 3 if there is no verdict.

    The flags for loading and scoring apply to a side that is an archive.

    Example: tracegrade compare sample_data/before sample_data/after
    """
    from tracegrade.api import compare as api
    from tracegrade.cli.comparison_view import print_comparison, print_comparison_json
    from tracegrade.cli.console import PROGRESS

    comparison = api.compare(baseline, candidate, progress=PROGRESS, **options)
    (print_comparison_json if format == "json" else print_comparison)(comparison)
    raise Exit(comparison.exit_code)
