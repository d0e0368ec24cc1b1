"""The Typer application that commands add themselves to."""

import typer

app = typer.Typer(
    help="Score AI agents' trace archives, and gate on regressions.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
