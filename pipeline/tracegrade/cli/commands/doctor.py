"""`tracegrade doctor`."""

from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from tracegrade.cli.app import app
from tracegrade.cli.options import LOAD, SCORING, STORE, with_flags
from tracegrade.errors import NoVerdictError, UsageError


@app.command()
@with_flags(LOAD, {"references": SCORING["references"]}, STORE)
def doctor(
    sources: Annotated[list[str] | None, Argument(help="As for `run`.", show_default=False)] = None,
    aws: Annotated[bool, Option("--aws", help="Check the AWS account's telemetry settings and access.")] = False,
    agent: Annotated[str | None, Option(metavar="NAME", help="With --aws: the AgentCore runtime to check.")] = None,
    log_group: Annotated[list[str] | None, Option(metavar="NAME", help="With --aws: a log group. Repeatable.")] = None,
    format: Annotated[Literal["text", "json"], Option(help="How to write the findings.")] = "text",
    **options: Any,
) -> None:
    """Say whether an archive can be evaluated, and if not, what to change.

    Nothing is kept. Exit 3 means that something must be mended first.

    Example: tracegrade doctor exports/
    """
    from tracegrade.cli.console import PROGRESS
    from tracegrade.cli.doctor_view import print_diagnosis, print_diagnosis_as_json

    if not aws and (agent or log_group):
        raise UsageError("--agent and --log-group say what --aws checks. Add --aws.")
    if not aws and not sources:
        raise UsageError("name an archive to examine, or add --aws to check the account.")
    inventory, checks = None, []
    if sources:
        from tracegrade.api.doctor import doctor as examine

        inventory = examine(*sources, progress=PROGRESS, **options)
    if aws:
        from tracegrade.aws.doctor import check_account

        checks = check_account(agent=agent, log_groups=log_group or ())
    (print_diagnosis_as_json if format == "json" else print_diagnosis)(inventory, checks)
    if (inventory and not inventory.can_be_evaluated) or not all(check.passed for check in checks):
        raise Exit(NoVerdictError.exit_code)
