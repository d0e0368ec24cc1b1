"""`tracegrade invoke`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from tracegrade.cli.app import app
from tracegrade.cli.aws_options import LOG_SOURCES
from tracegrade.cli.options import CONFIG, Flags, flag, with_flags

CALLING: Flags = {
    "qualifier": flag(str, "--qualifier", "NAME", "The runtime's endpoint. By default DEFAULT."),
    "url": flag(str, "--url", "URL", "Call this endpoint, which has the runtime's /invocations contract."),
    "telemetry": flag(
        list[str], "--telemetry", "PATH", "A file, folder or s3:// prefix that traces reach. Repeatable."
    ),
    "trials": flag(int, "--trials", "N", "Sessions for each scenario. By default 1."),
    "concurrency": flag(int, "--concurrency", "N", "Sessions at once. By default 4."),
    "wait_seconds": flag(float, "--wait", "SECONDS", "The longest wait for telemetry. By default 600."),
}
SIGN_IN: Flags = {
    "user": flag(str, "--user", "NAME", "The test user of scenarios that name none."),
    "token_url": flag(str, "--token-url", "URL", "Sign in as a machine, with the secret in $TRACEGRADE_CLIENT_SECRET."),
    "client_id": flag(str, "--client-id", "ID", "The machine's app client."),
    "oauth_scopes": flag(list[str], "--oauth-scope", "SCOPE", "A scope of the machine's token. Repeatable."),
}


@app.command()
@with_flags(LOG_SOURCES, CALLING, SIGN_IN, CONFIG)
def invoke(
    dataset: Annotated[Path, Argument(help="The scenarios to play.")],
    out: Annotated[Path, Option("--out", metavar="FOLDER", help="A new folder for the archive and its references.")],
    **options: Any,
) -> None:
    """Drive a live agent through a dataset, and keep its traces. Exits 1 if a session failed.

    Example: tracegrade invoke dataset.json --agent order_support --trials 5 --out traces/candidate
    """
    from tracegrade import aws
    from tracegrade.cli.console import PROGRESS, print_table, say, warn
    from tracegrade.report.text import plural

    result = aws.invoke(dataset, out=out, progress=PROGRESS, **options)
    say(f"{plural(result.session_count, 'session')} played, {len(result.failures):,} failed.")
    if result.failures:
        reasons = Counter((failure.scenario_id, failure.reason) for failure in result.failures)
        rows = [(scenario, str(count), reason) for (scenario, reason), count in reasons.items()]
        print_table(["scenario", "failed", "why"], rows, right=["failed"])
        say("They are in the archive as failed turns.")
        if not result.traced_turns:
            warn("no turn was traced. Check the address and the sign-in, then the telemetry: tracegrade doctor --aws")
    say(f"Next: tracegrade run {shlex.quote(str(out))}")
    raise Exit(result.exit_code)
