import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import tracegrade
from support.telemetry import Evaluation, Session, Tool, Turn, object_schema, write_archive

SAID = "saidmarker"
KEY = "AKIAKEYMARKER7EXAMPLE"
TRICKY = "</script><img src=x onerror=alert(1)>|`x` [a](http://a.example) @team \"'&\x1b\u202e\n# h"


def _sessions(*, faulty):
    for scenario in range(8):
        for _ in range(3):
            look = Tool(f"look{TRICKY}", {"q": f"{SAID}-arguments", "key": KEY}, f"{SAID}-result {TRICKY} {KEY}")
            refund = Tool("refund", result=f"{SAID}-error Bearer {KEY}", failed=scenario == 0)
            turn = Turn(f"{SAID}-prompt 주문 {TRICKY} {KEY}", f"{SAID}-answer", [refund] if faulty else [look, refund])
            yield Session(
                [turn, Turn(crashed=True)] if faulty and scenario == 0 else [turn],
                scenario=f"case{scenario}{TRICKY.splitlines()[0]}",
                service=f"shop{TRICKY}{KEY}",
                model=f"model{TRICKY}",
                system_prompt=f"{SAID}-system\n{'Never' if faulty else 'Always'} look it up with {KEY}.",
                declared_tools={"refund": object_schema(), look.name: object_schema()},
                evaluations=[Evaluation(f"success{TRICKY}", 0 if faulty else 1, explanation=f"{SAID}-explanation")],
            )
    yield Session(scope="unheard.of")


@pytest.fixture(scope="package")
def hostile(tmp_path_factory):
    """A regression whose names are markup, whose conversation text is all marked, and which is strewn with a key."""
    home = tmp_path_factory.mktemp("hostile")
    where = {"store": home / "store", "reports": home / "reports"}
    for name in ("old", "new"):
        tracegrade.run(write_archive(home / name, _sessions(faulty=name == "new"), seed=name), name=name, **where)
    comparison = tracegrade.compare("old", "new", **where)
    return SimpleNamespace(home=home, comparison=comparison, said=SAID, key=KEY, tricky=TRICKY, **where)


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def report_on(tmp_path):
    """Runs the sessions, and gives the page and the Markdown."""

    def run(sessions, name="run", **options):
        archive = write_archive(tmp_path / name, sessions, seed=name)
        result = tracegrade.run(archive, name=name, store=tmp_path / "store", reports=tmp_path / "reports", **options)
        folder = Path(result.report_folder)
        return tuple((folder / f"baseline.{kind}").read_text(encoding="utf-8") for kind in ("html", "md"))

    return run
