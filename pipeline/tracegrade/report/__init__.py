"""Baseline and regression reports. The writers are imported on first use, so that `report.text` stays cheap."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracegrade.report.baseline import write_baseline
    from tracegrade.report.regression import write_regression

__all__ = ["write_baseline", "write_regression"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{name.removeprefix('write_')}"), name)
