import html
import json
import re

import pytest
from markdown_it import MarkdownIt

import tracegrade
from support.telemetry import Evaluation, Session, Tool, Turn, write_archive
from tracegrade.report import write_baseline
from tracegrade.settings import load_settings
from tracegrade.store import Store


def charts(page, kind):
    found = [json.loads(html.unescape(data)) for data in re.findall(r'data-chart="(.*?)"', page)]
    return [chart for chart in found if chart["kind"] == kind]


def test_figures_order_and_a_missed_minimum(report_on):
    sessions = [Session([Turn(tools=[Tool("ask", failed=n < 2)])], id=f"s{n:03}") for n in range(197)]
    sessions += [Session([Turn(crashed=True)], id="crash"), Session(id="unpriced", model="home-made", service="other")]
    sessions += [Session([Turn(model_seconds=3600)], id="slow")]
    page, markdown = report_on(sessions, minimums={"ToolSucceeded": 0.999})

    assert markdown.startswith("## ✕ A minimum is missed: `run`")
    assert "3 of 200 sessions fell short" in markdown and "Check.ToolSucceeded in shop.DEFAULT, at 0.990" in markdown
    assert "| `ask` | 197 | 2 | 1% | 250 ms |" in markdown
    assert "| `shop.DEFAULT` | Check.ToolSucceeded | 0.990 |" in markdown
    assert re.findall(r"<summary><b>(\w+)</b>", page)[:4] == ["crash", "s000", "s001", "slow"]
    assert "10 of 200 sessions" in page and "known for 198 of 200 sessions" in page
    latency = charts(page, "histogram")[0]
    bars = {label: count for label, count in zip(latency["ranges"], latency["counts"], strict=True) if count}
    assert bars == {"1 s to 1.1 s": 2, "2.2 s to 2.3 s": 197, "2.3 s or more": 1}


def test_unknown_is_not_zero_and_thin_coverage_leads(report_on):
    page, markdown = report_on([Session([Turn(content_recorded=False, input_tokens=None, output_tokens=None)])])
    assert markdown.startswith("## ! 1 session, only partly scored")
    assert "| Agent cost | unknown | unknown | unknown | 0 |" in markdown
    assert "| Check.TurnAnswered | not scored |" in markdown
    assert "$0" not in page.partition("<script>")[0]


def test_scores_that_could_not_be_made_are_neither_good_nor_absent(report_on):
    _, markdown = report_on([Session(evaluations=[Evaluation("success", error="timed out")])])
    assert "No session fell short on the gating scores that could be made." in markdown
    assert "Only checks were run" not in markdown


def test_a_steady_score_is_not_magnified(report_on):
    for name in ("first", "second"):
        page, _ = report_on([Session() for _ in range(100)], name)
    spans = {tuple(round(end, 6) for end in chart["span"]) for chart in charts(page, "series")}
    assert {(0.9, 1), (950, 1050), (0, 0.1)} <= spans


def test_no_sessions_gives_the_reason(report_on):
    page, markdown = report_on([Session(scope="unheard.of")])
    assert markdown.startswith("## ∅ No sessions found")
    assert "--scope unheard.of" in page


@pytest.mark.parametrize(("minimums", "exit_code"), [({}, 0), ({"Check.Latency": 1}, 3)])
def test_an_incomplete_run_says_so_first(tmp_path, minimums, exit_code):
    archive = write_archive(tmp_path / "in", [Session() for _ in range(200)], name="spans.gz") / "spans.gz"
    archive.write_bytes(archive.read_bytes()[:-2000])
    result = tracegrade.run(archive, store=tmp_path / "store", reports=tmp_path, minimums=minimums)
    assert result.exit_code == exit_code
    assert (result.report_folder / "baseline.md").read_text(encoding="utf-8").startswith("## ∅ Incomplete run")


def test_a_gate_that_gave_no_verdict_leads(tmp_path):
    made = tracegrade.run(write_archive(tmp_path / "in", [Session()]), name="first", report=False)
    folder = write_baseline(made.run.connect(), made.run, load_settings({}), no_verdict=["there is no previous run"])
    markdown = (folder / "baseline.md").read_text(encoding="utf-8")
    assert markdown.startswith("## ∅ No verdict: `first`\n\n- There is no previous run.")


def test_a_report_says_what_the_stored_run_holds(tmp_path):
    sessions = [Session([Turn(tools=[Tool("ask", failed=n < 2)], crashed=n == 5)], id=f"s{n}") for n in range(30)]
    made = tracegrade.run(write_archive(tmp_path / "in", sessions), reports=tmp_path / "at-once")
    later = write_baseline(made.run.connect(), made.run, load_settings({"reports": tmp_path / "later"}))
    for name in ("baseline.json", "baseline.md", "baseline.html"):
        assert (made.report_folder / name).read_bytes() == (later / name).read_bytes()


def test_results_alone(report_on):
    results = [[Evaluation("tone", label="calm"), Evaluation("stars", n % 5 + 1)] for n in range(10)]
    page, markdown = report_on([Session([], evaluations=each, id=f"s{n}") for n, each in enumerate(results)])
    assert re.search(r"\| tone.* \| labels only \|", markdown) and re.search(r"\| stars.* \| 3.000 \|", markdown)
    assert re.findall(r"<summary><b>(\w+)</b>", page)[:4] == ["s0", "s5", "s1", "s6"]
    assert "calm: 10" in page and "known only from evaluation results" in page


def test_a_long_session_keeps_its_problem_and_states_its_cuts(report_on):
    turns = [Turn(f"question {n}.") for n in range(40)]
    turns[35].tools = [*(Tool("step", {"n": n}) for n in range(70)), Tool("last", result="é " * 500_000, failed=True)]
    page, _ = report_on([Session(turns)])
    assert "question 35." in page and "question 34." not in page and "<code>last</code>" in page
    assert "20 of 40 turns left out" in page and "11 of 71 tool calls left out" in page
    assert re.search(r"the whole text has (999,999|1,000,000) characters", page) and len(page) < 400_000


@pytest.mark.slow
def test_a_series_is_charted_and_its_drift_flagged(tmp_path):
    for night in range(7):
        sessions = [Session([], evaluations=[Evaluation("success", int(n >= 5 * night))]) for n in range(100)]
        archive = write_archive(tmp_path / str(night), sessions, seed=str(night))
        result = tracegrade.run(archive, name=f"n{night}", store=tmp_path / "s", reports=tmp_path, report=night == 6)
    page = (result.report_folder / "baseline.html").read_text(encoding="utf-8")
    (chart,) = charts(page, "series")
    assert chart["runs"] == [f"n{night}" for night in range(7)]
    assert chart["means"] == pytest.approx([1 - 0.05 * night for night in range(7)])
    assert "Drifting" in page and "success has fallen" in page.partition("</section>")[0]


@pytest.mark.parametrize(("costs", "shown"), [((1.25, 2.0), "$3.25"), ((1.25, None), "unknown")])
def test_judge_cost_stands_apart(tmp_path, costs, shown):
    with Store(tmp_path / "store").drafting("judged") as draft:
        draft.db.insert("sessions", [{"session_id": "s", "turn_count": 1, "tool_call_count": 0, "cost_usd": 0.5}])
        for name, cost in zip("ab", costs, strict=True):
            draft.db.insert("evaluators", [{"evaluator": name, "judge": "m", "gates": True, "low": 0, "high": 1}])
            draft.db.insert("summary", [{"evaluator": name, "mean": 1, "scored": 1, "coverage": 1}])
            draft.db.insert("judge_usage", [{"evaluator": name, "calls": 2, "cached": 1, "cost_usd": cost}])
        run = draft.commit()
    folder = write_baseline(run.connect(), run, load_settings({"reports": tmp_path}))
    markdown = (folder / "baseline.md").read_text(encoding="utf-8")
    assert "| Agent cost | $0.50 | $0.50 | $0.50 | 1 |" in markdown
    assert f"Judge cost, apart from the agent's: {shown} for 4 calls, with 2 verdicts reused." in markdown
    assert f"<dt>Judge cost</dt><dd>{shown}" in (folder / "baseline.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_size_limits_hold_however_large_the_run(report_on, tmp_path):
    wide = '"' * 3000
    (tmp_path / "tracegrade.toml").write_text("[report]\ntranscripts = 100\n")
    sessions = [
        Session(
            [Turn(wide, wide, [Tool(f"{n}-{call}{wide}", [wide], wide, failed=True) for call in range(5)])],
            service=f"{n}{wide}",
            evaluations=[Evaluation(f"{n}{wide}", 0, explanation=wide)],
        )
        for n in range(150)
    ]
    page, markdown = report_on(sessions, config=tmp_path / "tracegrade.toml")
    assert len(page.encode()) < 5_000_000 and len(markdown) < 60_000
    assert "of 750 rows left out" in page and "of 750 rows left out" in markdown
    assert "100 of 150 sessions" not in page


def test_a_fix_keeps_its_snippet_in_markdown(tmp_path):
    finding = {"kind": "unflushed", "severity": "warning", "summary": "Spans are lost."}
    with Store(tmp_path / "store").drafting("run") as draft:
        draft.db.insert("findings", [finding | {"remedy": "Flush:\ntry:\n    run()\n```\n# end"}])
        run = draft.commit()
    markdown = (write_baseline(run.connect(), run, load_settings({"reports": tmp_path})) / "baseline.md").read_text(
        encoding="utf-8"
    )
    assert "<pre><code>try:\n    run()\n```\n# end\n</code></pre>" in MarkdownIt().render(markdown)
