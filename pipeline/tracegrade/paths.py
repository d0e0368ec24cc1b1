"""Paths as users type them."""

import os
from pathlib import Path


def local_path(typed: str | Path) -> Path:
    return Path(os.path.expanduser(typed))  # noqa: PTH111 - Path.expanduser raises on an unknown user.
