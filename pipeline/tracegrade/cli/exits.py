"""Whatever ends a command becomes one message and an exit code. Exit 1 is kept for a failed gate."""

import errno
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

import typer

from tracegrade.errors import TracegradeError, UsageError

TRACEBACK_VARIABLE = "TRACEGRADE_TRACEBACK"


@contextmanager
def exit_codes() -> Iterator[None]:
    interrupted = False

    def interrupt(*_: object) -> None:
        """The first Ctrl-C lets the work clean up, and the second does not wait."""
        nonlocal interrupted
        interrupted = True  # DuckDB and Polars turn the exception into errors of their own.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        raise KeyboardInterrupt

    try:
        try:
            with on_ctrl_c(interrupt):
                yield
        finally:
            sys.stdout.flush()  # A closed pipe or a full disk must show here, not while Python shuts down.
    except typer.Exit:
        raise
    except BrokenPipeError:
        _drop_output()
        raise typer.Exit(128 + signal.SIGPIPE) from None
    # Not only Exception: a panic in Polars, or a `sys.exit(1)` in a user's evaluator, must not look like a failed gate.
    except BaseException as error:
        if getattr(error, "exit_code", None) == UsageError.exit_code and not isinstance(error, TracegradeError):
            raise  # Typer's own usage error, which it prints with the usage line.
        if interrupted or isinstance(error, KeyboardInterrupt):
            raise typer.Exit(128 + signal.SIGINT) from None
        from tracegrade.credentials import mask_credentials
        from tracegrade.report.text import terminal_safe

        if os.environ.get(TRACEBACK_VARIABLE):
            traceback.print_exc()
        print(f"error: {terminal_safe(mask_credentials(_cause(error)))}", file=sys.stderr)
        raise typer.Exit(error.exit_code if isinstance(error, TracegradeError) else TracegradeError.exit_code) from None


def _drop_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def on_ctrl_c(handler: signal.Handlers | Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Unless whoever started us has Ctrl-C ignored."""
    before = signal.getsignal(signal.SIGINT)
    if before != signal.SIG_IGN:
        signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _cause(error: BaseException) -> str:
    if isinstance(error, TracegradeError):
        return str(error)
    first_line = str(error).strip().partition("\n")[0][:500]
    if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
        return f"the disk is full ({first_line}). Free some space, for example with `tracegrade prune`, and try again."
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryException":
        return f"out of memory ({first_line or 'MemoryError'}). Allow more with --memory, or ask for less at once."
    if isinstance(error, OSError):
        return first_line
    return f"{type(error).__name__}: {first_line} (set {TRACEBACK_VARIABLE}=1 to see where)"
