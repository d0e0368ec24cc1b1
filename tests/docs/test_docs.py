"""The manual is true: its references are current, and what it shows runs."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from tracegrade.cli.main import app
from tracegrade.settings import load_settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
COMMANDS = get_command(app).commands
# tests/install and .ci/run do these for real.
SETTING_UP = re.compile(r"(?m)^(make|git clone|cd tracegrade|source|\.|pipx?|uv|python3? -m (pip|venv))( .*)?$")


def blocks(page, *languages):
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"))
    return [text for language, text in found if language in languages]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def pages_with(*languages):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, *languages)], ids=lambda p: p.name)


def test_references_are_current():
    for name, text in runpy.run_path(ROOT / "docs/generate.py")["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, f"docs/{name} is stale: run `make docs`"


@pytest.mark.parametrize("name", COMMANDS)
def test_command_has_an_example_and_explains_its_flags(name):
    assert f"tracegrade {name}" in COMMANDS[name].help.partition("Example:")[2]
    assert [each.name for each in COMMANDS[name].params if not each.help] == []


@pages_with("sh", "shell")
def test_commands_and_flags_shown_exist(page):
    shown = "".join(blocks(page, "sh", "shell")).replace("\\\n", " ")
    for name, rest in re.findall(r"""(?m)(?:^|[|&] )tracegrade (\w+)((?:"[^"]*"|'[^']*'|[^\n|&#])*)""", shown):
        known = {"--help", *(flag for each in COMMANDS[name].params for flag in (*each.opts, *each.secondary_opts))}
        assert {word.partition("=")[0] for word in shlex.split(rest) if word.startswith("--")} <= known


@pages_with("toml")
def test_settings_shown_are_valid(page):
    for text in blocks(page, "toml"):
        Path("tracegrade.toml").write_text(text, encoding="utf-8")
        load_settings({})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", prose)
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [(file, name) for file, name in targets if not file.exists() or (name and name not in anchors(file))] == []


@pytest.fixture
def checkout(tmp_path):
    for folder in ("sample_data", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)


@pytest.mark.slow
@pages_with("sh")
def test_commands_shown_run(page, checkout, command):
    """A command must exit 0, unless a comment at its end says `exits N`. A page's SQL then runs on what they made."""
    script = SETTING_UP.sub("", "".join(blocks(page, "sh")))
    script = re.sub(r"(?m)\s+# .*\b[Ee]xits? (\d)\b.*$", r' && code=0 || code=$?; [ "$code" = \1 ]', script)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-exc", script], env=environment, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    for query in blocks(page, "sql") if Path(".tracegrade").exists() else ():
        answer = command("sql", "-", input=query)
        assert answer.exit_code == 0, answer.stderr


@pytest.mark.slow
def test_python_shown_runs(checkout, capsys):
    exec("".join(blocks(ROOT / "docs/python.md", "python")), {})
    assert "regressed track_shipment" in capsys.readouterr().out


@pytest.mark.slow
def test_example_finds_the_fault(tmp_path):
    printed = subprocess.check_output([sys.executable, ROOT / "examples/explore.py"], text=True)
    assert printed.startswith("Verdict: regressed\nLikely cause: track_shipment")
    assert "A session from after" in printed
    assert not list(tmp_path.iterdir())
