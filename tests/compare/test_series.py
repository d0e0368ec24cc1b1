"""`run --against`, and the history of a series."""

import numpy as np
import pytest

import tracegrade
from support.telemetry import Evaluation, Session, write_archive
from tracegrade.compare import score_history
from tracegrade.compare.history import ScorePoint, find_drift

SCORE = {"evaluator": "quality", "low": 0, "high": 1, "lower_is_better": False}


def night(folder, name, score, *, series="nightly", against="previous", error=None, count=60, **options):
    sessions = [Session(evaluations=[Evaluation("quality", None if error else score, error=error)])] * count
    archive = write_archive(folder / "exports" / name, sessions, seed=name)
    return tracegrade.run(archive, name=name, series=series, against=against, **{"report": False} | options)


@pytest.mark.slow
def test_an_incident_fails_every_night_until_it_is_accepted(tmp_path):
    def outcome(*arguments, **options):
        result = night(tmp_path, *arguments, **options)
        return result.exit_code, result.run.manifest.against

    assert outcome("empty", 0.9, count=0) == (3, None)
    assert outcome("mon", 0.9) == (3, None)
    assert outcome("elsewhere", 0.1, series="other", against=None) == (0, None)
    assert outcome("tue", 0.9) == (0, "mon")
    assert outcome("wed", 0.5) == (1, "tue")
    assert outcome("thu", 0.5, error="the judge is down") == (3, "tue")
    assert outcome("fri", 0.5) == (1, "tue")
    assert outcome("sat", 0.5, against=None) == (0, None)
    assert outcome("sun", 0.5) == (0, "sat")


@pytest.mark.slow
def test_a_slide_too_slow_for_the_gate_is_flagged_as_drift(tmp_path):
    results = [night(tmp_path, f"night{n}", 0.9 - 0.01 * n, count=120) for n in range(5)]
    results.append(night(tmp_path, "night5", 0.85, count=120, report=True))
    assert [result.comparison.verdict for result in results[1:]] == ["passed"] * 5
    first, last = results[0].run, results[-1].run
    assert score_history(first.store, first) == []
    (history,) = [each for each in score_history(last.store, last) if each.drift]
    assert [point.run for point in history.points] == [f"night{n}" for n in range(6)]
    assert history.drift.description == "quality has fallen by about 0.050 over the 6 runs since night0."
    assert (results[-1].comparison.report_folder / "regression.md").exists()


def points(means):
    fixed = {"created_at": "", "ci_low": None, "ci_high": None, "sessions": 100, "verdict": None}
    return [ScorePoint(run=str(index), mean=mean, **fixed) for index, mean in enumerate(means)]


@pytest.mark.parametrize(
    ("means", "since"),
    [
        ([0.9, 0.89, 0.875, 0.87, 0.86], "0"),
        ([0.9, 0.88, 0.86, 0.84], None),
        ([0.86, 0.87, 0.88, 0.89, 0.9], None),
        ([0.9, 0.899, 0.898, 0.897, 0.896], None),
        ([0.9] * 10, None),
        ([0.7, 0.9] * 15 + [0.9, 0.88, 0.86, 0.84, 0.82, 0.8, 0.78], "30"),
    ],
)
def test_drift_is_a_steady_and_sizeable_move_for_the_worse(means, since):
    for history, score in ((means, SCORE), ([1 - mean for mean in means], SCORE | {"lower_is_better": True})):
        drift = find_drift(points(history), score, family=4)
        assert (drift and drift.since) == since


def test_noise_is_seldom_called_drift():
    histories = np.random.default_rng(0).normal(0.8, 0.05, (1000, 12)).tolist()
    assert 0 < np.mean([find_drift(points(means), SCORE, family=1) is not None for means in histories]) < 0.065
