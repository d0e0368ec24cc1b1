"""The tests and intervals, against SciPy and exact enumeration."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from tracegrade.compare.estimates import Design, benjamini_hochberg, estimate, holm
from tracegrade.compare.history import _t_tail
from tracegrade.compare.permutation import shuffled_p_values
from tracegrade.compare.usage import usage_of


def populations(before, after, strata=None, clusters=None):
    values = np.concatenate([before, after]).astype(float)
    groups = np.zeros(len(values), int) if strata is None else np.array(strata)
    return estimate(values, Design(np.arange(len(values)) >= len(before), groups, False, clusters), scale=1)


def paired(before, after):
    """Each side has a row of trials for each scenario."""
    values = np.concatenate([np.ravel(before), np.ravel(after)]).astype(float)
    groups = np.concatenate([np.repeat(np.arange(len(side)), np.shape(side)[1]) for side in (before, after)])
    return values, Design(np.arange(len(values)) >= np.size(before), groups, True)


def shuffled(values, design, families=100):
    return shuffled_p_values(values[:, None], np.array([True]), design, families)[0]


def test_populations_get_welchs_test():
    rng = np.random.default_rng(0)
    before, after = rng.normal(0.7, 0.1, 300), rng.normal(0.67, 0.3, 200)
    found, expected = populations(before, after), stats.ttest_ind(after, before, equal_var=False)
    assert found.interval() == pytest.approx(tuple(expected.confidence_interval()))
    assert found.p_value(-1) == pytest.approx(expected.pvalue / 2)


@pytest.mark.parametrize(("passed", "of"), [((18, 11), (20, 20)), ((20, 150), (20, 180)), ((0, 3), (5, 9))])
def test_small_pass_counts_get_fishers_test(passed, of):
    found = populations(*(np.arange(size) < count for count, size in zip(passed, of, strict=True)))
    table = [[count, size - count] for count, size in zip(passed, of, strict=True)]
    assert found.p_value(-1) == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue)
    assert found.p_value(1) == pytest.approx(stats.fisher_exact(table, alternative="less").pvalue)


def test_small_pass_counts_get_newcombes_interval():
    before, after = (stats.binomtest(*counts).proportion_ci(method="wilson") for counts in ((48, 80), (56, 70)))
    expected = 0.2 - np.hypot(0.8 - after.low, before.high - 0.6), 0.2 + np.hypot(after.high - 0.8, 0.6 - before.low)
    assert populations(np.arange(80) < 48, np.arange(70) < 56).interval() == pytest.approx(expected)


def test_a_paired_interval_is_clustered_by_scenario():
    rng = np.random.default_rng(1)
    before, after = rng.random((2, 30, 3)) < 0.7
    expected = stats.ttest_rel(after.mean(axis=1), before.mean(axis=1)).confidence_interval()
    assert estimate(*paired(before, after), scale=1).interval() == pytest.approx(tuple(expected))


def test_an_interval_never_has_zero_width():
    for found in (estimate(*paired(np.ones((20, 3)), np.ones((20, 3))), 1), populations([0.5] * 30, [0.5] * 30)):
        low, high = found.interval()
        assert low < -0.03 and high > 0.03


def test_strata_remove_a_change_of_mix():
    before, after = [1] * 90 + [0.2] * 10, [1] * 10 + [0.2] * 90
    assert populations(before, after).delta == pytest.approx(-0.64)
    assert populations(before, after, strata=[int(value == 1) for value in before + after]).delta == 0


def test_recurring_users_widen_the_interval():
    per_user = np.random.default_rng(2).random(40)
    before, after = np.split(np.repeat(per_user, 25), 2)
    clustered = populations(before, after, clusters=np.repeat(np.arange(40), 25))
    assert clustered.error == pytest.approx(populations(*np.split(per_user, 2)).spread, rel=0.01)
    assert clustered.error > 4 * populations(before, after).error


def test_a_small_baseline_without_a_rare_failure_is_no_evidence():
    assert populations([1] * 40, [1] * 1900 + [0.25] * 100).p_value(-1) > 0.05


def test_one_binary_trial_is_mcnemars_test():
    before, after = [[1]] * 16 + [[0]] * 5 + [[1]] * 76, [[0]] * 16 + [[1]] * 81
    exact = stats.binomtest(16, 21, alternative="greater").pvalue
    assert shuffled(*paired(before, after)) == pytest.approx(exact, abs=0.003)


def test_a_small_suite_is_tested_against_every_possible_deal():
    before, after = np.array([[1, 1], [1, 2 / 3], [1 / 3, 1]]), np.array([[0, 1 / 3, 0], [1, 1, 1 / 3], [0, 1, 2 / 3]])
    drops = [
        [np.delete(pool, chosen).mean() - pool[list(chosen)].mean() for chosen in combinations(range(5), 3)]
        for pool in np.hstack([after, before])
    ]
    deals = np.array(list(product(*drops)))  # The first is the real one.
    statistics = np.round([deals.sum(axis=1), np.maximum(deals - 0.5, 0).sum(axis=1)], 9)
    smallest = (statistics[:, None, :] >= statistics[:, :, None]).sum(axis=2).min(axis=0)
    assert shuffled(*paired(before, after)) == (smallest <= smallest[0]).mean()


def test_drawn_shuffles_agree_with_listed_ones():
    values, design = paired([[1, 1, 0.5]] * 4 + [[0, 1, 1]], [[0, 0.5]] * 2 + [[1, 0.5]] * 3)
    assert shuffled(values, design, families=100) == pytest.approx(shuffled(values, design, families=600), abs=0.005)


def test_one_broken_scenario_of_three_trials_is_exactly_one_in_twenty():
    assert shuffled(*paired([[1, 1, 1]] * 9, [[1, 1, 1]] * 8 + [[0, 0, 0]]), families=1) == 0.05


def test_shuffles_of_a_large_scenario_agree_with_fishers_test():
    values, design = paired([np.arange(400) < 300], [np.arange(300) < 208])
    exact = stats.fisher_exact([[300, 100], [208, 92]], alternative="greater").pvalue
    assert shuffled(values, design, families=40) == pytest.approx(exact, abs=0.008)


def test_corrections_for_many_tests():
    p_values = np.array([0.04, 0.001, 0.5, 0.012, 0.012])
    assert holm(p_values) == pytest.approx([0.08, 0.005, 0.5, 0.048, 0.048])
    assert benjamini_hochberg(p_values) == pytest.approx(stats.false_discovery_control(p_values))


def test_the_interval_of_a_95th_percentile():
    found = usage_of(np.arange(200.0))
    expected = stats.quantile_test(np.arange(200.0), p=0.95).confidence_interval()
    assert (found.p95_low, found.p95_high) == tuple(expected)
    assert usage_of(np.arange(10.0)).p95_high is None


@pytest.mark.parametrize(("df", "tail"), list(product((3, 5, 28), (0.05, 0.005))))
def test_the_drift_checks_t_tail(df, tail):
    assert _t_tail(stats.t.isf(tail, df), df) == pytest.approx(tail, rel=0.1)
