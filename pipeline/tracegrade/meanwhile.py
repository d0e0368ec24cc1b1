"""Small queries leave a core idle, which can do what will be needed next."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def meanwhile[Result](work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Do the work on another thread while the block runs. It is done when the block ends."""
    with ThreadPoolExecutor(1) as beside:
        done = beside.submit(work)
        yield done
    done.result()
