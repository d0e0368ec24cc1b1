"""The Typer application that commands add themselves to."""

from typing import Any

import typer
from typer.core import TyperGroup

from tracegrade.cli.exits import exit_codes

_FIRST = ("run", "compare", "doctor", "show", "sql", "runs", "prune", "demo", "init")


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        """The everyday commands come first."""
        return sorted(self.commands, key=lambda name: (*_FIRST, name).index(name))

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Each with its whole first sentence, which a narrow terminal would otherwise cut."""
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, self.commands[name].get_short_help_str(200)) for name in self.list_commands(ctx)]
            )

    def make_context(self, *arguments: Any, **keywords: Any) -> Any:
        with exit_codes():  # `--help` and `--version` print from here.
            return super().make_context(*arguments, **keywords)

    def invoke(self, ctx: Any) -> Any:
        with exit_codes():
            return super().invoke(ctx)


app = typer.Typer(
    name="tracegrade",
    cls=_Commands,
    help="Score AI agents' trace archives, and gate on regressions. To see it work: tracegrade demo",
    epilog="Exit codes: 0 done, 1 a gate failed, 2 wrong usage, 3 no verdict, 4 a crash or a service failed.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help takes longer to import than all the rest.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
