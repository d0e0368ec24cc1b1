"""Results go to `out`; progress and warnings go to `err`. Whatever is printed here stays text."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from tracegrade.progress import Progress
from tracegrade.report.text import terminal_safe

_UNLIMITED_WIDTH = 1_000_000
_NARROWEST_COLUMN = 6


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit 1, which means a failed gate.


out = _Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = _Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def text(value: str | Text, style: str = "") -> Text:
    """Text that can neither steer the terminal nor be taken for markup."""
    return value if isinstance(value, Text) else Text(terminal_safe(value), style)


def say(message: str = "", style: str = "") -> None:
    out.print(text(message, style))


def note(message: str) -> None:
    err.print(text(message))


def warn(message: str) -> None:
    err.print(Text.assemble(("warning: ", "yellow"), text(message)))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]], right: Collection[str] = ()) -> None:
    """Columns whose headings are in `right` are aligned to the right. Only a terminal's width folds cells."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(text(heading), justify="right" if heading in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(text, row))
    options = out.options if out.is_terminal else out.options.update_width(_UNLIMITED_WIDTH)
    for segments in out.render_lines(table, options, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        out.print(line)


def suits_a_table(headings: Sequence[str]) -> bool:
    """False if the terminal has no room for so many columns."""
    return not out.is_terminal or sum(max(cell_len(each), _NARROWEST_COLUMN) + 2 for each in headings) - 2 <= out.width


def print_records(headings: Sequence[str], rows: Iterable[Sequence[Text]]) -> None:
    """One value a line. Its later lines are indented, so that no text can pose as a heading."""
    labels = [terminal_safe(heading) for heading in headings]
    width = max(map(cell_len, labels)) + 2
    for row in rows:
        for label, cell in zip(labels, row, strict=True):
            lines = Text("\n" + " " * width).join(cell.split())
            out.print(Text.assemble((set_cell_size(label, width), "bold"), lines))
        say()


class ConsoleProgress(Progress):
    """Notes on stderr and, in a terminal, a bar that goes away when its work is done."""

    def note(self, message: str) -> None:
        note(message)

    @contextmanager
    def task(self, description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
        if not sys.stderr.isatty():
            yield lambda amount: None
            return
        from rich import progress

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
        )
        with progress.Progress(*columns, console=err, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(terminal_safe(description), total=total)
            yield lambda amount: bar.advance(task, amount)


PROGRESS = ConsoleProgress()
