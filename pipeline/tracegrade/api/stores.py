"""Finding the store, for functions that need no other settings."""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack, cast

from tracegrade.places import DEFAULT_STORE, SETTINGS_FILE, named_store
from tracegrade.store import Store

if TYPE_CHECKING:
    from tracegrade.settings import Options, Settings


class StoreOptions(TypedDict, total=False):
    config: "str | Path | Settings | None"
    store: str | Path | None
    memory: str | int | None


def open_store(**options: Unpack[StoreOptions]) -> Store:
    if {name for name, value in options.items() if value is not None} <= {"store"} and not SETTINGS_FILE.exists():
        return Store(named_store(options.get("store")) or DEFAULT_STORE)
    from tracegrade.settings import load_settings  # Pydantic takes as long to import as a small query does to run.

    settings = load_settings(cast("Options", options))
    return Store(settings.store, settings.load.memory)
