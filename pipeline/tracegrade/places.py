"""Where tracegrade looks when it is not told. Apart from `settings`, so that a query need not import Pydantic."""

import os
from pathlib import Path

SETTINGS_FILE = Path("tracegrade.toml")
DEFAULT_STORE = Path(".tracegrade")


def named_store(given: str | Path | None) -> Path | None:
    """The store that a flag or the environment names. Either wins over the settings file."""
    named = given or os.environ.get("TRACEGRADE_STORE")
    return Path(named).expanduser() if named else None
