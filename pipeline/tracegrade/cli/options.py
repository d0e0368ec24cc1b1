"""The flags that several commands share. Each is one of the Python API's `Options`, under the same name.

A command takes whole groups of them, and hands on what the user gave:

    @app.command()
    @with_flags(STORE, SCORING)
    def example(name: str, **options: Any) -> None:
        api.example(name, **options)
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from tracegrade.errors import UsageError

Command = Callable[..., None]
Flags = Mapping[str, Any]
RowFormat = Annotated[Literal["table", "json", "csv", "parquet"], Option("--format", help="How to write the rows.")]


def flag(kind: Any, name: str, metavar: str | None, help: str) -> Any:
    return Annotated[kind | None, Option(name, metavar=metavar, help=help, show_default=False)]


CONFIG: Flags = {
    "config": flag(Path, "--config", "FILE", "The settings. By default tracegrade.toml, if there is one."),
}
STORE: Flags = {
    "store": flag(Path, "--store", "FOLDER", "The store. By default $TRACEGRADE_STORE, or .tracegrade."),
    **CONFIG,
}
LOAD: Flags = {
    "since": flag(str, "--since", "TIME", "Keep sessions that end at or after this UTC time, or age such as 24h."),
    "until": flag(str, "--until", "TIME", "Keep sessions that end before this time."),
    "services": flag(list[str], "--service", "NAME", "Keep only this service. Repeatable."),
    "sessions": flag(list[str], "--session", "ID", "Keep only this session. Repeatable."),
    "scopes": flag(list[str], "--scope", "PATTERN", "Also read this instrumentation scope; '*' for all. Repeatable."),
    "memory": flag(str, "--memory", "SIZE", "Memory to work in, such as 4GiB."),
    "engine": flag(str, "--engine", "local|ray", "Where the loading runs."),
}
SCORING: Flags = {
    "references": flag(Path, "--references", "FILE", "Ground truth. By default a source folder's references.json."),
    "evaluators": flag(list[str], "--evaluator", "ID", "An evaluator to run besides the checks. Repeatable."),
    "minimums": flag(list[str], "--min", "EVALUATOR=MEAN", "Exit 1 if the mean is lower. Repeatable."),
}
JUDGE: Flags = {
    "judge": flag(str, "--judge", "MODEL", "Judge with bedrock:MODEL, openai:MODEL or agentcore. This costs money."),
    "max_cost": flag(float, "--max-cost", "USD", "Stop judging before it costs more."),
    "max_calls": flag(int, "--max-calls", "N", "Stop judging after this many calls."),
    "sample": flag(str, "--sample", "SIZE", "Judge only a share (10%) or a number (200) of the sessions."),
}
GATE: Flags = {
    "gate": flag(list[str], "--gate", "EVALUATOR", "Gate the comparison on this, not the default family. Repeatable."),
    "strict": flag(bool, "--strict/--no-strict", None, "Exit 1 on an inconclusive comparison too."),
    "by": flag(list[str], "--by", "NAME", "Slice the comparison by service, model, framework or an attribute."),
}
REPORT: Flags = {
    "reports": flag(Path, "--reports", "FOLDER", "Where reports go. By default reports/."),
    "content": flag(bool, "--content/--no-content", None, "Whether the HTML pages show conversation text."),
}


def with_flags(*groups: Flags) -> Callable[[Command], Command]:
    """Add flags to a command. Its `**options` receives those that were given, ready for the Python API."""
    flags = {name: annotation for group in groups for name, annotation in group.items()}

    def add_to(command: Command) -> Command:
        @wraps(command)
        def flagged(**given: Any) -> None:
            values = {name: value for name, value in given.items() if name not in flags or value not in (None, [])}
            if "minimums" in flags and "minimums" in values:
                values["minimums"] = _minimums(values["minimums"])
            command(**values)

        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in flags.items()
        ]
        flagged.__dict__["__signature__"] = inspect.Signature(own + added)
        flagged.__annotations__ = {each.name: each.annotation for each in own + added}
        return flagged

    return add_to


def _minimums(typed: Sequence[str]) -> dict[str, float]:
    minimums = {}
    for pair in typed:
        evaluator, _, mean = (part.strip() for part in pair.rpartition("="))
        try:
            minimums[evaluator] = float(mean if evaluator else "")
        except ValueError:
            raise UsageError(f"--min takes EVALUATOR=MEAN, such as Correctness=0.8, and got {pair!r}.") from None
    return minimums
