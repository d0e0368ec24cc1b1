"""`tracegrade evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import JUDGE, LOAD, STORE, with_flags
from tracegrade.errors import NoVerdictError


@app.command()
@with_flags({name: flag for name, flag in JUDGE.items() if name != "sample"}, {"scopes": LOAD["scopes"]}, STORE)
def evaluate(
    file: Annotated[Path, Argument(help="A request of AgentCore's Evaluate API, as JSON.", show_default=False)],
    evaluator: Annotated[
        list[str] | None, Option(metavar="ID", help="Use this in place of the request's evaluatorId. Repeatable.")
    ] = None,
    **options: Any,
) -> None:
    """Score one session on demand, and print the Evaluate API's response. Exit 3 if nothing could be scored.

    Example: tracegrade evaluate request.json --evaluator Helpfulness --judge openai:gpt-5-mini
    """
    from tracegrade.api import evaluate as api
    from tracegrade.cli.console import PROGRESS

    response = api.evaluate(file, evaluators=evaluator, progress=PROGRESS, **options)
    print(json.dumps(response, indent=2))
    if all("errorCode" in result for result in response["evaluationResults"]):
        raise Exit(NoVerdictError.exit_code)
