"""Two runs compared: a verdict that allows for noise, and what changed.

Every run writes a baseline file and reads its history, so the names that need NumPy are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tracegrade.compare.baseline_file import baseline_bytes, fingerprint
from tracegrade.compare.history import score_history

if TYPE_CHECKING:
    from tracegrade.compare.comparison import compare_snapshots
    from tracegrade.compare.result import Comparison
    from tracegrade.compare.snapshot import Snapshot

__all__ = ["Comparison", "Snapshot", "baseline_bytes", "compare_snapshots", "fingerprint", "score_history"]

_MODULES = {"Comparison": "result", "Snapshot": "snapshot", "compare_snapshots": "comparison"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
