import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import tracegrade
from support.judge_server import JudgeServer
from support.judging import OPENAI, settings_of
from support.telemetry import Session, Turn, write_archive
from tracegrade import UsageError
from tracegrade.api.calibrate import sample_for_labelling
from tracegrade.cli.main import app
from tracegrade.evaluators.calibration.statistics import corrected_mean, kappa, rate

# The judge passes sessions 0 to 34. People pass 0 to 19, and 35 to 39.
TRUTH = {f"s{i:02}": "Yes" if i < 20 or 35 <= i < 40 else "No" for i in range(50)}
CONFUSION = [[10, 15], [5, 20]]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibration")
    sessions = [Session([Turn(f'=Case {i}; "é"', "password: hunter22")], id=f"s{i:02}") for i in range(50)]

    def answer(request):
        is_passed = int(re.search(r"Case (\d+)", request.text)[1]) < 35
        return request.schema["properties"]["label"]["enum"][-1 if is_passed else 0]

    with JudgeServer() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        server.answer = answer
        settings = settings_of(OPENAI, ["GoalSuccessRate", "Harmfulness"])
        tracegrade.run(
            write_archive(folder / "export", sessions),
            name="run",
            config=settings,
            store=folder / "store",
            report=False,
        )
    return folder / "store"


def calibrated(store, text, evaluator="GoalSuccessRate", encoding="utf-8"):
    Path("labels.csv").write_bytes(text.encode(encoding))
    return tracegrade.calibrate("run", "labels.csv", evaluators=[evaluator], store=store)[0]


def test_the_figures_are_those_worked_out_on_paper(store):
    result = calibrated(store, "session_id,label\ngone,Yes\n" + "".join(f"{s},{label}\n" for s, label in TRUTH.items()))
    assert (result.grades[1], result.confusion, result.unmatched_rows) == ("Yes or SUCCESS", CONFUSION, [2])
    figures = [result.sensitivity, result.specificity, result.agreement, result.kappa, result.corrected_mean]
    assert [each.value for each in figures] == pytest.approx([0.8, 0.4, 0.6, 0.2, 0.5])
    assert (result.sensitivity.low, result.sensitivity.high) == pytest.approx((0.6087, 0.9114), abs=1e-4)
    assert result.judge_mean == pytest.approx(0.7) and len(result.disagreements) == 20
    assert {(each.label, each.verdict) for each in result.disagreements if each.session_id == "s20"} == {
        ("No or FAILURE", "Yes")
    }


@pytest.mark.parametrize(
    ("start", "row", "words", "encoding"),
    [
        ("Session ID;Label;Note\r\n", "{};{};é\r\n", ("1,0", "0,0"), "cp1252"),
        ("sep=;\nsessionId;label\n;\n", "{} ; {}\n", ("TRUE", "FALSE"), "utf-8-sig"),
        ("My labels\t\n\nsession_id\tvalue\n", "{}\t{}\n", ("pass", "Fail"), "utf-8"),
        ('"session_id","label"\r', '"{}","{}"\r', ("100%", "no"), "utf-8"),
    ],
)
def test_files_as_spreadsheets_save_them(store, start, row, words, encoding):
    text = start + "".join(row.format(session, words[label == "No"]) for session, label in TRUTH.items())
    assert calibrated(store, text, encoding=encoding).confusion == CONFUSION


@pytest.mark.parametrize(
    ("text", "evaluator", "message"),
    [
        ("session_id,label\ns01,Maybe\n", "GoalSuccessRate", r"row 2 has the label 'Maybe'.*No \| Yes"),
        ("session_id,label\ns01,4\n", "GoalSuccessRate", "from 0 to 1"),
        ("session_id,label\ns01,0,5\n", "GoalSuccessRate", "more cells"),
        ("session_id,label\ns01,Yes\ns01,No\n", "GoalSuccessRate", "rows 2 and 3"),
        ("session_id,label\ns01,Harmful\n", "Harmfulness", "needs an item or a trace_id"),
        ("trace_id,label\nab,yes\n", "Harmfulness", r"Harmful \| Not Harmful"),
        ("a,b\n1,2\n", "GoalSuccessRate", "no header"),
    ],
)
def test_unclear_labels_are_refused(store, text, evaluator, message):
    with pytest.raises(UsageError, match=message):
        calibrated(store, text, evaluator)


def test_a_sample_goes_out_blind_and_comes_back(store):
    def command(*arguments):
        return CliRunner().invoke(app, ["calibrate", "run", "--store", str(store), *arguments])

    assert command("--write-sample", "sheet.csv", "--size", "20").exit_code == 0
    text = Path("sheet.csv").read_text("utf-8-sig")
    assert "Because." not in text and "hunter22" not in text
    with pytest.raises(UsageError, match="exists"):
        sample_for_labelling("run", "sheet.csv", store=store)
    assert command("--labels", "sheet.csv").exit_code == 3
    rows = list(csv.DictReader(text.splitlines(keepends=True)))
    assert len(rows) == 40 and all(f"Case {int(row['session_id'][1:])};" in row["transcript"] for row in rows)
    with Path("sheet.csv").open("w", newline="", encoding="cp1252") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        for row in rows:
            label = TRUTH[row["session_id"]] if "Goal" in row["evaluator"] else "not harmful"
            writer.writerow(row | {"label": label, "trace_id": "1,23E+31"})
    goal, harm = json.loads(command("--labels", "sheet.csv", "--format", "json").stdout)
    assert (goal["labelled"], harm["labelled"], harm["specificity"]) == (20, 20, None)
    assert sum(goal["confusion"][1]) == sum(TRUTH[row["session_id"]] == "Yes" for row in rows[:20])
    shown = command("--labels", "sheet.csv").stdout
    assert all(
        words in shown for words in ("sensitivity", "kappa", "corrected mean", "labelled Not Harmful, judged Harmful")
    )


def test_weighted_kappa_forgives_near_misses():
    counts, values = np.array([[8.0, 2, 0], [1, 6, 3], [0, 2, 8]]), np.array([0, 0.5, 1])
    assert kappa(counts, 1 - np.eye(3), 30).value == pytest.approx(0.6)
    assert kappa(counts, np.abs(np.subtract.outer(values, values)), 30).value == pytest.approx(
        1 - (4 / 30) / (400 / 900)
    )


def test_full_agreement_on_a_few_labels_is_not_certainty():
    same = np.array([0.0, 1, 1, 1, 1] * 2)
    assert kappa(np.diag([2.0, 8]), 1 - np.eye(2), 10).low < 0.6 and kappa(np.diag([0.0, 8]), 1 - np.eye(2), 8) is None
    assert corrected_mean(same, same, np.tile(same, 200), 0, 1).low < 0.6
    assert rate([True] * 10, ["one session"] * 10).low < 0.3


def test_the_intervals_cover_the_truth_about_a_lenient_judge():
    rng, covered, widths, kappas = np.random.default_rng(1), [], [], []
    for trial in range(400):
        truth = (rng.random(2000) < 0.8).astype(float)
        judged = (rng.random(2000) < np.where(truth, 0.95, 0.7)).astype(float)
        figure = corrected_mean(truth[:100], judged[:100], judged[100:], 0, 1)
        covered.append(figure.low <= 0.8 <= figure.high)
        widths.append(figure.high - figure.low)
        if trial < 100:
            agreement = kappa(np.histogram2d(truth[:100], judged[:100], 2)[0], 1 - np.eye(2), 100)
            kappas.append(agreement.low <= 1 - 0.18 / 0.26 <= agreement.high)
    assert np.mean(covered) >= 0.93 and np.mean(kappas) >= 0.9 and np.mean(widths) < 0.17


def test_a_threshold_off_the_scale_is_refused(store):
    Path("labels.csv").write_text("session_id,label\ns00,Yes\n")
    with pytest.raises(UsageError, match=r"--threshold 1 does not divide .* 0 to 1"):
        tracegrade.calibrate("run", "labels.csv", evaluators=["GoalSuccessRate"], store=store, threshold=1)
