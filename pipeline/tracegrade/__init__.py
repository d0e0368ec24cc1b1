"""Batch analytics and regression gates for AI agents' trace archives.

Each name is imported when it is first used, so that importing the package costs nothing.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracegrade.api.calibrate import calibrate as calibrate
    from tracegrade.api.calibrate import sample_for_labelling as sample_for_labelling
    from tracegrade.api.compare import compare as compare
    from tracegrade.api.doctor import doctor as doctor
    from tracegrade.api.evaluate import InvalidRequestError as InvalidRequestError
    from tracegrade.api.evaluate import evaluate as evaluate
    from tracegrade.api.references import references as references
    from tracegrade.api.result import RunResult as RunResult
    from tracegrade.api.run import estimate as estimate
    from tracegrade.api.run import run as run
    from tracegrade.api.runs import prune as prune
    from tracegrade.api.runs import runs as runs
    from tracegrade.api.show import show as show
    from tracegrade.api.sql import sql as sql
    from tracegrade.aws import invoke as invoke
    from tracegrade.aws import publish as publish
    from tracegrade.aws import pull as pull
    from tracegrade.aws import watch as watch
    from tracegrade.errors import NoVerdictError as NoVerdictError
    from tracegrade.errors import TracegradeError as TracegradeError
    from tracegrade.errors import UsageError as UsageError
    from tracegrade.evaluators.per_session.score import Score as Score
    from tracegrade.evaluators.per_session.session import Session as Session
    from tracegrade.evaluators.per_session.session import ToolCall as ToolCall
    from tracegrade.evaluators.per_session.session import Turn as Turn
    from tracegrade.progress import Progress as Progress

_HOMES = {
    "run": "api.run",
    "estimate": "api.run",
    "RunResult": "api.result",
    "doctor": "api.doctor",
    "sql": "api.sql",
    "show": "api.show",
    "runs": "api.runs",
    "prune": "api.runs",
    "compare": "api.compare",
    "references": "api.references",
    "evaluate": "api.evaluate",
    "InvalidRequestError": "api.evaluate",
    "calibrate": "api.calibrate",
    "sample_for_labelling": "api.calibrate",
    "pull": "aws",
    "publish": "aws",
    "watch": "aws",
    "invoke": "aws",
    "Session": "evaluators.per_session.session",
    "Turn": "evaluators.per_session.session",
    "ToolCall": "evaluators.per_session.session",
    "Score": "evaluators.per_session.score",
    "Progress": "progress",
    "TracegradeError": "errors",
    "UsageError": "errors",
    "NoVerdictError": "errors",
}

__all__ = list(_HOMES)


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'tracegrade' has no attribute {name!r}")
        return getattr(import_module(f"tracegrade.{_HOMES[name]}"), name)

    def __setattr__(self, name: str, value: object) -> None:
        # `compare` and `sql` are subpackages too, and importing one must not hide the function.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted(_HOMES)


sys.modules[__name__].__class__ = _Package
