"""How long work tells its caller what is happening. The Python API is silent; the command line listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """Ignores everything. Subclasses show it."""

    def note(self, message: str) -> None:
        """Something that the user should know now, in plain text."""

    @contextmanager
    def task(self, description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
        """A piece of work. Call the yielded function with each amount done."""
        yield lambda amount: None


SILENT = Progress()
