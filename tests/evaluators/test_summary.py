"""Means, intervals, pass^k and minimums."""

from math import comb

import numpy as np
import pytest
from scipy import stats

from tracegrade.errors import UsageError
from tracegrade.evaluators import check_minimums
from tracegrade.evaluators.intervals import interval, t_quantile
from tracegrade.evaluators.model import Evaluator
from tracegrade.evaluators.summary import summarise
from tracegrade.settings import load_settings
from tracegrade.store import Store

PASSES = [4, 4, 3, 2, 1, 0, 0, 4]
UNEVEN = {"a": [1, 2, 3, 10], "b": [4], "c": [7, 9]}
RATE = [1] * 17 + [0] * 3
LATENCY = [120, 340, 90, 800, 410, 230]
SCALES = {
    "latency": {"high": None, "lower_is_better": True},
    "uneven": {"low": None, "high": None},
    "constant": {"high": None},
    "refused": {"lower_is_better": True},
}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    sessions, scores = [], []

    def add(evaluator, *values, scenario=None, service="shop"):
        sessions.append({"session_id": str(len(sessions)), "scenario_id": scenario, "service": service})
        for value in values:
            outcome = {"status": "scored", "value": value}
            if isinstance(value, str):
                outcome = {"status": "error" if value == "error" else "skipped"}
            scores.append(
                {"evaluator": evaluator, "session_id": sessions[-1]["session_id"], "applies": value != "n/a"} | outcome
            )

    for name, values in {"rate": RATE, "latency": LATENCY, "constant": [3, 3, 3], "nowhere": ["n/a"]}.items():
        for value in values:
            add(name, value)
    for scenario, passes in enumerate(PASSES):
        for trial in range(4):
            add("success", int(trial < passes), scenario=f"s{scenario}")
            add("refused", int(trial >= passes), 0, scenario=f"s{scenario}")
            add("graded", trial / 4, scenario=f"s{scenario}")
    for scenario, values in UNEVEN.items():
        for value in values:
            add("uneven", value, scenario=scenario)
    for scenario, values in {"a": [1, 1, 1, 1, 1], "b": [1, 0], "c": [1, 1], "d": [0, "error"]}.items():
        for value in values:
            add("ragged", value, scenario=scenario)
    for value in RATE:
        add("one-scenario", value, scenario="only")
    add("gaps", 1, 1, 1, 0, "missing")
    add("gaps", 0, "error", "n/a")
    add("gaps", "n/a")
    add("gaps", "error")
    for service, values in {"large": [1] * 30, "small": [0, 1], None: [1], "other": ["n/a"]}.items():
        for value in values:
            add("services", value, service=service)
    names = [*dict.fromkeys(score["evaluator"] for score in scores), "unused"]
    described = {"level": "trace", "kind": "custom", "version": "1", "description": ""}
    with Store(tmp_path_factory.mktemp("summary")).drafting("run") as draft:
        draft.db.insert("sessions", sessions)
        draft.db.insert("scores", scores)
        draft.db.insert("evaluators", [Evaluator(id=name, **described, **SCALES.get(name, {})).row for name in names])
        summarise(draft.db)
        yield draft.db


def summary(db, evaluator, columns="mean, ci_low, ci_high"):
    return db.execute(f"select {columns} from summary where evaluator = ?", [evaluator]).fetchone()


def test_t_quantile_agrees_with_scipy():
    degrees = [*range(1, 40), 99, 200, 201, 1000, 10**6]
    assert [t_quantile(each) for each in degrees] == pytest.approx(stats.t.ppf(0.975, degrees), abs=1e-8)


@pytest.mark.parametrize("evaluator", ["rate", "one-scenario"])
def test_a_rate_has_wilsons_interval(db, evaluator):
    assert summary(db, evaluator) == pytest.approx((0.85, *stats.binomtest(17, 20).proportion_ci(method="wilson")))


def test_an_open_scale_has_students(db):
    expected = stats.ttest_1samp(LATENCY, 0).confidence_interval()
    assert summary(db, "latency") == pytest.approx((np.mean(LATENCY), *expected))


def test_trials_of_a_scenario_are_one_cluster(db):
    mean, low, high = summary(db, "success")
    independent = stats.binomtest(sum(PASSES), 32).proportion_ci(method="wilson")
    assert mean == sum(PASSES) / 32
    assert (low, high) == pytest.approx(interval(mean, np.var(np.array(PASSES) / 4), 8, 0, 1))
    assert high - low > 1.4 * (independent.high - independent.low)


def test_uneven_clusters_get_the_cluster_robust_error(db):
    mean, effective = 36 / 7, 7**2 / (4**2 + 1 + 2**2)
    variance = sum((sum(values) - mean * len(values)) ** 2 for values in UNEVEN.values()) / 7**2
    margin = stats.t.ppf(0.975, 2) * (variance * effective / (effective - 1)) ** 0.5
    assert summary(db, "uneven") == pytest.approx((mean, mean - margin, mean + margin))


def test_no_interval_has_zero_width(db):
    assert summary(db, "constant") == (3, None, None)
    assert interval(5, 0, 1, 0, None) is None
    assert interval(1, 0, 1, 0, 1) == pytest.approx(tuple(stats.binomtest(1, 1).proportion_ci(method="wilson")))
    low, high = interval(3, 0, 50, 1, 5)
    assert low < 2.9 < 3.1 < high


@pytest.mark.parametrize(("scenarios", "trials", "rate"), [(20, 1, 0.95), (14, 5, 0.85), (50, 3, 0.85), (20, 10, 0.95)])
def test_intervals_cover_the_true_rate(scenarios, trials, rate):
    rng = np.random.default_rng(0)
    latent = 0.6**0.5 * rng.normal(size=(2000, scenarios, 1)) + 0.4**0.5 * rng.normal(size=(2000, scenarios, trials))
    runs = (latent < stats.norm.ppf(rate)).mean(axis=2)
    bounds = [
        interval(mean, variance, scenarios, 0, 1) for mean, variance in zip(runs.mean(1), runs.var(1), strict=True)
    ]
    assert (0.9 if trials == 1 else 0.94) < np.mean([low <= rate <= high for low, high in bounds]) < 0.99


def test_gaps_stay_out_of_the_mean_and_sessions_weigh_the_same(db):
    assert summary(db, "gaps", "mean, sessions, scored, skipped, errors, coverage") == (0.375, 2, 5, 3, 2, 5 / 8)
    values = db.execute("select value from session_scores where evaluator = 'gaps' order by value").fetchall()
    assert values == [(0,), (0.75,), (None,)]
    assert summary(db, "unused", "mean, ci_low, sessions, scored, coverage") == (None, None, 0, 0, None)


def test_each_service_has_its_own_row(db):
    found = db.execute("select service, mean from service_summary where evaluator = 'services'").fetchall()
    assert dict(found) == {"large": 1, "small": 0.5, None: 1, "other": None}


def pass_k(db, evaluator):
    return [
        value
        for (value,) in db.execute("select value from pass_k where evaluator = ? order by k", [evaluator]).fetchall()
    ]


def test_pass_k(db):
    expected = [np.mean([comb(passes, k) / comb(4, k) for passes in PASSES]) for k in (1, 2, 3, 4)]
    assert pass_k(db, "success") == pass_k(db, "refused") == pytest.approx(expected)
    assert pass_k(db, "ragged") == pytest.approx([2.5 / 4, 2 / 3])
    assert pass_k(db, "graded") == pass_k(db, "rate") == []


def weigh(db, **minimums):
    return check_minimums(db, load_settings({"minimums": minimums}), complete=True)


@pytest.mark.parametrize(
    ("minimums", "status", "reason"),
    [
        ({"RATE": 0.85}, "met", "rate in shop has a mean of 0.85, which meets the minimum of 0.85."),
        ({"rate": 0.86}, "missed", "rate in shop has a mean of 0.85, under the minimum of 0.86."),
        ({"latency": 400}, "met", "latency in shop has a mean of 331.667, within the limit of 400."),
        ({"latency": 300}, "missed", "latency in shop has a mean of 331.667, over the limit of 300."),
        ({"gaps": 0.1}, "no_verdict", "gaps in shop scored only 62.5% of its targets. A verdict needs 90%."),
        ({"gaps": 0.9}, "no_verdict", "gaps in shop scored only 62.5% of its targets. A verdict needs 90%."),
        ({"nowhere": 0}, "no_verdict", "nowhere applies to no session of this run."),
        ({"correctness": 0.5}, "no_verdict", "This run did not score Builtin.Correctness."),
    ],
)
def test_minimums(db, minimums, status, reason):
    (result,) = weigh(db, **minimums)
    assert (result.status, result.reason[: len(reason)]) == (status, reason)


def test_a_small_service_cannot_fail_unseen(db):
    results = {result.service: result for result in weigh(db, services=0.9)}
    assert {name: each.status for name, each in results.items()} == {"large": "met", "small": "missed", None: "met"}
    assert results["small"].reason == "services in small has a mean of 0.5, under the minimum of 0.9."


@pytest.mark.parametrize(("minimums", "message"), [({"sucess": 0.5}, "mean 'success'"), ({"rate": 80}, "from 0 to 1")])
def test_a_wrong_minimum(db, minimums, message):
    with pytest.raises(UsageError, match=message):
        weigh(db, **minimums)


def test_a_flag_wins_over_the_file_however_each_spells_the_evaluator(db, tmp_path):
    (tmp_path / "tracegrade.toml").write_text("[scoring.minimums]\nRATE = 0.99\n")
    assert [(result.minimum, result.status) for result in weigh(db, rate=0.8)] == [(0.8, "met")]
