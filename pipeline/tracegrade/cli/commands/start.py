"""`tracegrade demo` and `tracegrade init`: first steps."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from tracegrade.cli.app import app
from tracegrade.cli.options import REPORT, STORE, with_flags
from tracegrade.errors import TracegradeError, UsageError


@app.command()
@with_flags({"store": STORE["store"], "reports": REPORT["reports"]})
def demo(**options: Any) -> None:
    """Score a sample agent before and after a planted fault, and compare the two.

    It stores the runs demo-before and demo-after. It reads no settings file, so it calls no judge.

    Example: tracegrade demo
    """
    from tracegrade.api.run import run
    from tracegrade.cli.comparison_view import print_comparison
    from tracegrade.cli.console import PROGRESS, say
    from tracegrade.cli.run_view import print_run
    from tracegrade.settings import Settings, named_store

    sample = Path(str(files("tracegrade.sample_data")))
    options |= {"config": Settings(), "store": named_store(options.get("store")), "series": "demo", "replace": True}
    say("First, the agent as it was.\n", "italic")
    print_run(run(sample / "before", name="demo-before", progress=PROGRESS, **options))
    say("\nThen the same scenarios, after a change.\n", "italic")
    after = run(sample / "after", name="demo-after", against="demo-before", progress=PROGRESS, **options)
    if not after.comparison or after.comparison.verdict != "regressed":
        raise TracegradeError("the sample's planted fault was not found. Install tracegrade again.")
    print_comparison(after.comparison)
    say("\nIn CI, that comparison would exit 1. Open the reports, or try: tracegrade sql failing_scenarios", "italic")


@app.command()
def init() -> None:
    """Write a short commented tracegrade.toml here.

    Example: tracegrade init
    """
    from tracegrade.settings import SETTINGS_FILE

    try:
        with SETTINGS_FILE.open("xb") as file:
            file.write(files("tracegrade.settings").joinpath("template.toml").read_bytes())
    except FileExistsError:
        raise UsageError(f"{SETTINGS_FILE} exists, and is left as it is. Move it away to get a new one.") from None
    print(f"Wrote {SETTINGS_FILE}. Every setting in it is optional, and commented out.")
