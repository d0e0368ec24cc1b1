"""Finding the store, for functions that need no other settings."""

from pathlib import Path
from typing import TypedDict, Unpack, cast

from tracegrade.settings import Options, Settings, load_settings
from tracegrade.store import Store


class StoreOptions(TypedDict, total=False):
    config: str | Path | Settings | None
    store: str | Path | None
    memory: str | int | None


def open_store(**options: Unpack[StoreOptions]) -> Store:
    settings = load_settings(cast(Options, options))
    return Store(settings.store, settings.load.memory)
