"""Write the three references that come from the code: commands, settings and tables. Run it with `make docs`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo
from typer.main import get_command

from tracegrade.cli.main import app
from tracegrade.settings import Settings
from tracegrade.settings.section import Section
from tracegrade.store import tables
from tracegrade.store.querying import named_queries

NOTICE = "<!-- Written by docs/generate.py. Change the source, then run `make docs`. -->"

COMMANDS = """\
Results go to stdout; progress and warnings go to stderr. Flags win over [the settings](settings.md).
`tracegrade --version` prints the version, and `tracegrade --install-completion` sets up completion in your shell.

| Exit code | Meaning |
|---|---|
| 0 | Done, and no gate failed. |
| 1 | A gate failed: the agent is worse, or under a minimum. Never a crash. |
| 2 | Wrong usage or settings. |
| 3 | No verdict: no sessions, too little scored, a gate on an incomplete run, or runs that cannot be compared. |
| 4 | tracegrade or a service failed. `TRACEGRADE_TRACEBACK=1` adds the traceback. |
| 130, 141 | Stopped by Ctrl-C, or by a closed pipe. |"""

SETTINGS = """\
Settings are read from `tracegrade.toml` in the working folder, or from the file that `--config` names.
`tracegrade init` writes a short one. Every setting is optional, and flags win. Paths are relative to the file, which
must be UTF-8. An unknown name is an error."""

TABLES = """\
Every table always exists, and has a `run` column: the run's name. Ids of traces and spans are lower-case hex text.
Indexes start at 0. What is unknown is NULL. [SQL](sql.md) says how to query them."""


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def commands() -> Iterator[str]:
    yield from ("# Commands", COMMANDS)
    group: Any = get_command(app)
    root = group.context_class(group, info_name="tracegrade")
    found = {name: group.commands[name] for name in group.list_commands(root)}
    summaries = [(f"[`{name}`](#{name})", command.get_short_help_str(200)) for name, command in found.items()]
    yield markdown_table(["Command", "Does"], summaries)
    for name, command in found.items():
        context = command.context_class(command, info_name=name, parent=root)
        about, _, example = command.help.partition("Example:")
        yield from (f"## {name}", about.strip())
        usage = f"Usage: `tracegrade {name} {' '.join(command.collect_usage_pieces(context))}`"
        yield f"{usage}\n\n```shell\n{' '.join(example.split())}\n```" if example else usage
        if records := [record for each in command.params if (record := each.get_help_record(context))]:
            yield markdown_table(
                ["Argument or flag", "Meaning"], [(f"`{flag.partition(' <list')[0]}`", text) for flag, text in records]
            )


def settings() -> Iterator[str]:
    yield from ("# Settings", SETTINGS)
    yield from section(Settings, "")


def section(model: type[Section], path: str) -> Iterator[str]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    inner = {name: found for name, field in fields.items() if (found := section_in(field.annotation))}
    rows = [
        (f"`{name}`", default_of(field), field.description or "")
        for name, field in fields.items()
        if field.description or name not in inner
    ]
    yield f"## `[{path}]`" if path else "## At the top"
    yield markdown_table(["Setting", "Default", "Meaning"], rows)
    for name, (inner_model, suffix) in inner.items():
        inner_path = f"{path}.{name}".lstrip(".")
        yield from section(inner_model, f"[{inner_path}]" if suffix == "[]" else inner_path + suffix)


def section_in(annotation: Any) -> tuple[type[Section], str] | None:
    """The table that a setting holds, with `.NAME` if it holds several by name, or `[]` if a list of them."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation, ""
    for argument in get_args(annotation):
        if found := section_in(argument):
            return found[0], {dict: ".NAME", list: "[]"}.get(get_origin(annotation), found[1])
    return None


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default in (None, [], {}, "") else f"`{json.dumps(field.default, default=str)}`"


def table_reference() -> Iterator[str]:
    yield from ("# Tables", TABLES)
    yield markdown_table(["Table", "Holds"], [(f"[`{name}`](#{name})", t.description) for name, t in tables().items()])
    for table in tables().values():
        yield from (f"## {table.name}", table.description)
        columns = [(f"`{column.name}`", f"`{column.type}`", column.description) for column in table.columns[1:]]
        yield markdown_table(["Column", "Type", "Meaning"], columns)
    yield from ("## Named queries", "Run one with `tracegrade sql NAME`.")
    yield markdown_table(["Name", "Question"], [(f"`{name}`", question) for name, question in named_queries().items()])


def pages() -> dict[str, str]:
    parts = {"commands.md": commands(), "settings.md": settings(), "tables.md": table_reference()}
    return {name: "\n\n".join([NOTICE, *paragraphs]) + "\n" for name, paragraphs in parts.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        Path(__file__).with_name(page).write_text(text, encoding="utf-8")
