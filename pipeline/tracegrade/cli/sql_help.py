"""What there is to query."""

import re
import sys
from typing import BinaryIO

from tracegrade.errors import UsageError, suggestion
from tracegrade.store import tables
from tracegrade.store.database import names_in
from tracegrade.store.querying import named_queries, query_text


def print_tables(name: str | None) -> None:
    from tracegrade.cli.console import print_table, say

    if name is None:
        print_table(["table", "holds"], [(each.name, each.description) for each in tables().values()])
        say("\nList a table's columns with: tracegrade sql --tables TABLE")
        return
    if (table := tables().get(name.removeprefix("latest."))) is None:
        raise UsageError(f"no table is named {name!r}.{suggestion(name, tables())}")
    say(f"{table.name}: {table.description}", "bold")
    print_table(["column", "type", "description"], [(c.name, c.type, c.description) for c in table.columns])


def print_queries(name: str | None) -> None:
    from tracegrade.cli.console import print_table

    if name:
        print(query_text(name).rstrip())
    else:
        print_table(["query", "question"], named_queries().items())


def query_from(file: BinaryIO) -> str:
    try:
        return file.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError("the query on standard input is not UTF-8 text. Save it again as UTF-8.") from error


def warn_of_mixed_runs(query: str, run_count: int) -> None:
    """Runs often overlap, so a total over all of them counts sessions twice."""
    text = query_text(query).lower()
    unqualified = set(re.findall(r'\b(?:from|join)\s+"?(\w+)', text)) & tables().keys()
    tells_apart = {"run", "runs"} & set(names_in(text)) or re.search(r"\buse\s+latest\b", text)
    if run_count > 1 and unqualified and not tells_apart:
        print(f"This spans all {run_count} runs. For one, add --run NAME or query latest.<table>.", file=sys.stderr)
