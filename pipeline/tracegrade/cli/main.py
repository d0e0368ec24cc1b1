"""The `tracegrade` command."""

import pkgutil
import sys
from importlib import import_module

from tracegrade.cli import commands
from tracegrade.cli.app import app
from tracegrade.errors import TracegradeError

for module in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{module.name}")


@app.callback()
def _root() -> None:
    pass


def main() -> None:
    try:
        app()
    except TracegradeError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
