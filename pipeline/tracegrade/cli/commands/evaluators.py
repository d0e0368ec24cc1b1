"""`tracegrade evaluators`."""

import json
from typing import Annotated, Any, Literal

from typer import Option

from tracegrade.cli.app import app
from tracegrade.cli.options import CONFIG, with_flags


@app.command()
@with_flags(CONFIG)
def evaluators(
    format: Annotated[Literal["table", "json"], Option("--format", help="How to write the list.")] = "table",
    **options: Any,
) -> None:
    """List every evaluator that --evaluator can name, your own included.

    Example: tracegrade evaluators --config examples/evaluators/tracegrade.toml
    """
    from tracegrade.cli.console import print_table
    from tracegrade.evaluators.registry import known_evaluators
    from tracegrade.settings import load_settings

    given: Any = options
    known = known_evaluators(load_settings(given))
    if format == "json":
        print(json.dumps([each.row for each in known], indent=2))
        return
    rows = [
        (each.id, each.level, each.kind, "lower" if each.lower_is_better else "higher", each.description)
        for each in known
    ]
    print_table(["evaluator", "level", "kind", "better", "measures"], rows)
