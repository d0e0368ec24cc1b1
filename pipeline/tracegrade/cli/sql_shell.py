"""DuckDB's own shell, on the store's views."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from tracegrade.cli.exits import on_ctrl_c
from tracegrade.errors import UsageError
from tracegrade.report.text import plural
from tracegrade.store import Run, Store, literal, tables
from tracegrade.store.database import STAGED_IS_MISSING, Catalog
from tracegrade.store.querying import definitions, named_queries, query_text
from tracegrade.store.resources import usable_memory


def open_shell(store: Store, runs: Sequence[Run]) -> None:
    has_staged = Catalog(store.root, [(run.folder, run.manifest) for run in runs]).has_staged
    statements = [
        "set autoinstall_known_extensions = false",
        f"set temp_directory = {literal(store.spill_folder())}",
        f"set memory_limit = '{usable_memory(store.memory)}B'",
        *definitions(store, runs, tables(), tables()),
        *_query_views(has_staged),
    ]
    if not has_staged:
        print(f"warning: {STAGED_IS_MISSING}", file=sys.stderr)
    if is_typed := sys.stdin.isatty():
        welcome = (
            f"Tables span {plural(len(runs), 'run')}; latest.<table> holds only {runs[-1].name}.\n"
            "Named queries are views, such as queries.failing_tools. Leave with .quit"
        )
        print(welcome, file=sys.stderr)
    with TemporaryDirectory() as folder:
        start = Path(folder, "tracegrade.sql")
        start.write_text("".join(f"{statement}\n;\n" for statement in statements), encoding="utf-8")
        with on_ctrl_c(lambda *_: None):  # In the shell, it only stops a query.
            shell = subprocess.run([sys.executable, "-m", "duckdb_cli", "-init", start], check=False)
    if shell.returncode == 1:  # How the shell says that a statement failed. It has printed why.
        raise typer.Exit(0 if is_typed else UsageError.exit_code)
    raise typer.Exit(shell.returncode)


def _query_views(has_staged: bool) -> list[str]:
    """The queries name each table's schema, so `use latest` cannot change them. `spans` needs staged/."""
    texts = {name: query_text(name) for name in named_queries()}
    views = [
        f"create view queries.{name} as\n{text}"
        for name, text in texts.items()
        if has_staged or "latest.spans" not in text
    ]
    return ["create schema queries", *views]
