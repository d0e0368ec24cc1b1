"""Writes the example reports from sample_data/, and the README's screenshot of them. Needs the `test` extra."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import tracegrade
from tracegrade.settings import Settings

HERE = Path(__file__).resolve().parent


def write_reports(target: Path) -> None:
    """Run from the repository's root, so that the reports name their sources by relative paths."""
    with TemporaryDirectory() as scratch:
        settings = Settings.model_validate({"store": Path(scratch, "store"), "report": {"folder": scratch}})
        for name in ("before", "after"):
            tracegrade.run(f"sample_data/{name}", name=name, config=settings)
        tracegrade.compare("before", "after", config=settings)
        for path in [*Path(scratch).glob("before/baseline.*"), *Path(scratch).glob("before-vs-after/regression.*")]:
            shutil.copyfile(path, target / path.name)


def take_screenshot(page_path: Path, image: Path) -> None:
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1120, "height": 640}, device_scale_factor=1.25)
        page.goto(page_path.as_uri())
        table = page.locator("#scores table").first.bounding_box()
        assert table is not None
        page.set_viewport_size({"width": 1120, "height": round(table["y"] + table["height"]) + 12})
        page.screenshot(path=image)


if __name__ == "__main__":
    os.chdir(HERE.parents[1])
    write_reports(HERE)
    take_screenshot(HERE / "regression.html", Path("docs/images/regression.png"))
