"""Reports are shared, traces are not."""

import json
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tracegrade.errors import TracegradeError
from tracegrade.report import markup, write_baseline, write_regression
from tracegrade.report.folders import remove_reports, write_file
from tracegrade.settings import load_settings
from tracegrade.store import Store

PAGES = ["new/baseline.html", "old-vs-new/regression.html"]
OTHERS = ["new/baseline.md", "new/baseline.json", *(f"old-vs-new/regression.{kind}" for kind in ("md", "json", "xml"))]
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.outside_code, self._in_code = [], "", "", False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._in_code = tag == "code"

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_data(self, data):
        self.text += data
        self.outside_code += " " if self._in_code else data


def read(folder, name):
    return (folder / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", PAGES)
def test_pages_hold_the_conversation(hostile, name):
    for part in ("prompt 주문", "answer", "error", "explanation"):
        assert f"{hostile.said}-{part}" in read(hostile.reports, name)


@pytest.mark.parametrize("name", OTHERS)
def test_other_files_hold_no_conversation(hostile, name):
    assert hostile.said not in read(hostile.reports, name)


@pytest.mark.parametrize("name", [*PAGES, *OTHERS])
def test_credentials_are_masked(hostile, name):
    assert "KEYMARKER" not in read(hostile.reports, name)


def test_no_content_leaves_the_structure_and_no_text(hostile, tmp_path):
    options = load_settings({"reports": tmp_path, "content": False})
    old, new = Store(hostile.store).runs()
    write_baseline(new.connect(), new, options)
    write_regression(hostile.comparison, old, new, options)
    for name in PAGES:
        page = read(tmp_path, name)
        assert hostile.said not in page and "look it up" not in page
        assert "<code>refund</code>" in page and "holds no conversation text" in page


@pytest.mark.parametrize("name", PAGES)
def test_trace_text_is_text_in_pages(hostile, name):
    page = Parsed(read(hostile.reports, name))
    assert "img" not in page.tags and page.tags.count("script") == 1
    assert "<img src=x onerror=alert(1)>" in page.text and "\u202e" not in page.text


@pytest.mark.parametrize("name", ["new/baseline.md", "old-vs-new/regression.md"])
def test_names_are_text_in_markdown(hostile, name):
    shown = Parsed(MARKDOWN.render(read(hostile.reports, name)))
    assert "table" in shown.tags and not {"a", "img", "script", "h1"} & set(shown.tags)
    assert "@team" not in shown.outside_code and "http" not in shown.outside_code and "|" not in shown.outside_code
    assert "onerror=alert(1)>|`x`" in shown.text


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*"ab1 `|\\*_~[]()<>!#@&;:.$-\n", "www.", "http://", "`a b`"]), max_size=12).map("".join)
)
@example("`a` `|` a@b.example")
def test_any_text_stays_in_its_markdown_cell(text):
    for cell in (markup.markdown_text(text), markup.markdown_code(markup.name(text))):
        shown = Parsed(MARKDOWN.render(f"| a | b |\n|---|---|\n| {cell} | end |"))
        assert set(shown.tags) <= {"table", "thead", "tbody", "tr", "th", "td", "code"}
        assert shown.text.split()[-1] == "end"
        assert not any(part in shown.outside_code for part in ("@", "#", "www.", "://"))


def test_xml_and_json_parse_whatever_the_names(hostile):
    names = [case.get("name") for case in ElementTree.parse(hostile.reports / OTHERS[-1]).iter("testcase")]
    assert any("onerror" in name and "\\x1b" in name for name in names)
    causes = json.loads(read(hostile.reports, "old-vs-new/regression.json"))["causes"]
    assert f"look{hostile.tricky}" in [cause["subject"] for cause in causes]


@pytest.mark.parametrize("name", [*PAGES, *(name for name in OTHERS if not name.endswith("baseline.json"))])
def test_findings_are_in_every_report(hostile, name):
    assert "--scope unheard.of" in read(hostile.reports, name)


def test_a_cut_never_shows_part_of_a_credential():
    key = "AKIAKEYMARKER7EXAMPL"
    shrinking = f"password={'p' * 600} "  # Masking this pulls the end of what was read into view.
    for prefix in ("", shrinking):
        for padding in range(900):
            text = f"{prefix}{'.' * padding}{key}{'.' * 2000}"
            shown, is_cut = markup.excerpt(text, len(text), 200)
            assert "AKIA" not in shown and is_cut


def test_git_picks_up_only_the_baseline_file(hostile):
    subprocess.run(["git", "init", "-q"], cwd=hostile.reports, check=True)
    added = subprocess.run(["git", "add", "-n", "."], cwd=hostile.reports, check=True, capture_output=True, text=True)
    assert added.stdout.splitlines() == ["add 'new/baseline.json'", "add 'old/baseline.json'"]


def test_a_folder_of_the_users_own_keeps_its_files_and_rules(tmp_path):
    (tmp_path / ".gitignore").write_text("secrets")
    for _ in range(2):
        write_file(tmp_path / "baseline.html", b"page")
    rules = read(tmp_path, ".gitignore").splitlines()
    assert rules[0] == "secrets" and rules.count("/baseline.html") == 1 and "*" not in rules
    remove_reports(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [".gitignore"]


def test_a_failed_write_leaves_the_old_report(tmp_path, monkeypatch):
    page = tmp_path / "run" / "baseline.html"
    write_file(page, b"old")

    def full(path):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("tracegrade.report.folders.flush", full)
    with pytest.raises(TracegradeError, match=r"No space left.*--reports"):
        write_file(page, b"new")
    assert page.read_bytes() == b"old" and len(list(page.parent.iterdir())) == 2
    remove_reports(page.parent)
    assert not page.parent.exists()
