"""Errors that users see. Each message names the cause and the fix, and each class has its exit code."""

import shlex
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class TracegradeError(Exception):
    """The tool or a service failed."""

    exit_code = 4


class JudgeError(TracegradeError):
    """A judge or a Lambda function cannot be used. Trying may have cost money."""


class UsageError(TracegradeError):
    """Wrong usage or settings."""

    exit_code = 2


class NoVerdictError(TracegradeError):
    """There is nothing to judge, or the runs cannot be compared."""

    exit_code = 3


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence to append to an error about a misspelt name, or nothing if no name is close."""
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(typed.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only an optional extra installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        # With this very Python, pip finds tracegrade installed, and fetches only what the extra adds.
        command = f"{shlex.quote(sys.executable)} -m pip install 'tracegrade[{extra}]'"
        raise UsageError(f"{error.name} is not installed. Add it with: {command}") from error
