import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import tracegrade
from support.telemetry import Session, Tool, Turn, write_archive
from tracegrade.compare.result import MixShare, RuleResult, SliceChange
from tracegrade.report import write_regression
from tracegrade.report.diffs import text_diff, trajectory_diff
from tracegrade.report.junit import junit_xml
from tracegrade.settings import load_settings
from tracegrade.store import Store


def read(folder, kind):
    return (folder / f"regression.{kind}").read_text(encoding="utf-8")


def test_the_page_leads_with_the_verdict_and_shows_the_evidence(hostile):
    page = read(hostile.reports / "old-vs-new", "html")
    landmarks = ["Regressed</h2>", "Most likely cause", 'id="scores"', 'id="causes"', "8 scenarios broke</h2>"]
    assert sorted(landmarks, key=page.index) == landmarks
    assert "<del>\u2212 Always look it up with [masked].</del>" in page
    assert "<ins>+ Never look it up with [masked].</ins>" in page
    assert "<del><code>\u2212 look" in page


def test_json_is_the_comparison_and_the_findings(hostile):
    document = json.loads(read(hostile.reports / "old-vs-new", "json"))
    assert (document["verdict"], document["paired"]) == ("regressed", True)
    assert document["evaluators"] == hostile.comparison.to_dict()["evaluators"]
    assert "scope_left_out" in [finding["kind"] for finding in document["findings"]["candidate"]]


def test_baseline_files_rules_slices_and_mix(hostile, tmp_path):
    where = {"by": "tenant", "value": "acme", "service": None}
    sizes = {"baseline_sessions": 9, "candidate_sessions": 8, "baseline": 0.9, "candidate": 0.25}
    comparison = replace(
        hostile.comparison,
        rules=(RuleResult(kind="must_pass", subject="pay", service=None, verdict="regressed", reason="pay failed."),),
        slices=(SliceChange(evaluator="success", worse=True, **where, **sizes),),
        mix=(MixShare(baseline_share=0.1, candidate_share=0.75, moved=True, **where),) * 2,
    )
    folder = write_regression(comparison, None, None, load_settings({"reports": tmp_path}))
    page, markdown = read(folder, "html"), read(folder, "md")
    for expected in ("holds no transcripts", "The difference is not shown", "Must pass: pay", "tenant = acme", "75%"):
        assert expected in page
    assert "| `tenant` = `acme` | success | 0.900 | 0.250 | unknown |" in markdown
    assert 'name="must_pass: pay"' in read(folder, "xml")


def test_markdown_fits_a_comment(hostile, tmp_path):
    def many(rows):
        return tuple(replace(rows[0], service=f"{n}{'<' * 300}") for n in range(50))

    whole = hostile.comparison
    lists = {name: many(getattr(whole, name)) for name in ("evaluators", "causes", "scenarios", "services")}
    comparison = replace(whole, reasons=("< " * 900,) * 8, warnings=("< " * 900,) * 8, **lists)
    folder = write_regression(comparison, None, None, load_settings({"reports": tmp_path}))
    assert len(read(folder, "md")) < 60_000 and "of 50 rows left out" in read(folder, "md")


@pytest.mark.parametrize(
    ("verdict", "strict", "counted"),
    [
        ("regressed", False, "failures"),
        ("inconclusive", False, "skipped"),
        ("inconclusive", True, "failures"),
        ("no_verdict", False, "errors"),
        ("passed", True, None),
    ],
)
def test_junit_agrees_with_the_exit_code(hostile, verdict, strict, counted):
    change = replace(hostile.comparison.evaluators[0], verdict=verdict)
    informing = replace(change, gates=False, verdict="regressed")
    comparison = replace(hostile.comparison, verdict=verdict, strict=strict, evaluators=(change, informing))
    (suite,) = ElementTree.fromstring(junit_xml(comparison, {}))
    assert suite.get("tests") == "2"
    for total in ("failures", "errors", "skipped"):
        assert suite.get(total) == ("2" if total == counted else "0")


def test_a_change_deep_in_a_long_trajectory_is_shown():
    steps = trajectory_diff(["a"] * 5000 + ["b", "c"], ["a"] * 5000 + ["c", "d"])
    assert steps[3:] == [("…", "4,994 calls unchanged"), *[(" ", "a")] * 3, ("-", "b"), (" ", "c"), ("+", "d")]
    assert trajectory_diff(["a"] * 5000, ["b"] * 5000)[-1] == ("…", "the rest was not compared")


def test_a_change_inside_one_long_line_is_shown():
    prompt = " ".join(f"Rule {n} holds." for n in range(1000))
    steps = text_diff(prompt, prompt.replace("500 holds", "500 is void"))
    assert [step for step in steps if step[0] in "+-"] == [("-", "Rule 500 holds. "), ("+", "Rule 500 is void. ")]


def test_a_new_prompt_leads_together_with_what_the_agent_now_does(tmp_path):
    for name in ("old", "new"):
        sessions = [
            Session([Turn(tools=[Tool("find"), *[Tool("track")] * (name == "old" or n % 2)])], system_prompt=name)
            for n in range(40)
        ]
        tracegrade.run(write_archive(tmp_path / "in" / name, sessions, seed=name), name=name, report=False)
    markdown = (tracegrade.compare("old", "new").report_folder / "regression.md").read_text(encoding="utf-8")
    lead = markdown.partition("**Warning")[0]
    assert "Another system prompt" in lead and "**Along with it**: track is called in 50% of sessions" in lead


def test_the_tools_of_unrelated_sessions_are_not_set_against_each_other(hostile, tmp_path):
    store = Store(hostile.store)
    for paired in (True, False):
        services = tuple(replace(service, paired=paired) for service in hostile.comparison.services)
        comparison = replace(hostile.comparison, services=services, scenarios=())
        folder = write_regression(
            comparison, store.find("old"), store.find("new"), load_settings({"reports": tmp_path})
        )
        assert ("before only" in read(folder, "html")) == paired
