from dataclasses import dataclass
from pathlib import Path

import pytest

from support.telemetry import Session, Tool, Turn, write_archive

HOSTILE = "\x1b[2J[bold]=HYPERLINK(1)\nPassed  all"
KEY = "AKIA" + "IOSFODNN7EXAMPLE"


@dataclass
class Shop:
    folder: Path
    store: Path
    printed: dict
    hostile: str = HOSTILE
    key: str = KEY


@pytest.fixture(scope="session")
def shop(tmp_path_factory, command):
    """A store with the runs `monday` and `tuesday`. Tuesday has lost `track`, and repeats the session `both`."""
    folder = tmp_path_factory.mktemp("shop")
    lookup, track = Tool("lookup", {"id": "A-1"}, "shipped", seconds=1), Tool("track", {"id": "A-1"}, "near")
    broken = Tool("lookup", {"id": "A-1"}, "timed out", failed=True, seconds=1)
    both = Session([Turn(HOSTILE, f"Your key is {KEY}", [lookup]), Turn("More", "x" * 2000)], id="both")
    days = {
        "monday": [
            both,
            Session([Turn(tools=[lookup, track])], id="mon-1"),
            Session([Turn(tools=[track])], id="mon-2"),
        ],
        "tuesday": [both, Session([Turn(tools=[broken, broken], crashed=True)], scenario="refund", model="unpriced")],
    }
    places = ["--store", folder / "store", "--reports", folder / "reports"]
    printed = {
        day: command("run", write_archive(folder / day, sessions), "--name", day, *places, "--min", "turnanswered=0.9")
        for day, sessions in days.items()
    }
    return Shop(folder, folder / "store", printed)


@pytest.fixture
def in_shop(shop, command):
    return lambda *words, **given: command(*words, "--store", shop.store, **given)
