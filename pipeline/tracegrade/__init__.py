"""Batch analytics and regression gates for AI agents' trace archives.

Each name is imported when it is first used, so that importing the package costs nothing.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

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
    "calibrate": "api.calibrate",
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
