"""The gate's decisions, on runs made up in memory."""

from dataclasses import replace

import numpy as np
import pytest
from gate_simulation import snapshot

from tracegrade.cli.comparison_view import print_comparison
from tracegrade.compare import compare_snapshots
from tracegrade.compare.snapshot import Mark, Summary
from tracegrade.errors import UsageError
from tracegrade.settings import Settings

SCENARIOS = [f"s{index:02}" for index in range(40) for _ in range(3)]
GOOD = np.ones(120)
SLIP = 1.0 - np.isin(range(120), (0, 3, 6, 9))


def run(name, values=GOOD, scenarios=SCENARIOS, marks=None, scorer=None, also=None, **changes):
    made = snapshot(name, {"quality": np.array(values, float), **(also or {})}, scenarios, marks, **changes)
    made.evaluators["quality"] = made.evaluators["quality"].model_copy(update=scorer or {})
    return made


def first(count, value, rest=GOOD):
    return np.concatenate([np.full(count, value), rest[count:]])


def compared(before, after, scoring=None, **gate):
    return compare_snapshots(before, after, Settings(gate=gate, scoring=scoring or {}))


def referenced(count, fingerprint="same"):
    return {"reference": [Mark(fingerprint, None, np.arange(count))]}


def in_services(name, **values):
    ends = np.cumsum([len(each) for each in values.values()])
    marks = [
        Mark(service, None, places)
        for service, places in zip(values, np.split(np.arange(ends[-1]), ends), strict=False)
    ]
    summaries = [
        Summary(service=service, evaluator="quality", mean=np.mean(each), scored=len(each), coverage=1)
        for service, each in values.items()
    ]
    return run(name, np.concatenate(list(values.values())), [""] * ends[-1], {"service": marks}, summaries=summaries)


@pytest.mark.parametrize(
    ("after", "verdict", "codes"),
    [
        (GOOD, "passed", (0, 0)),
        (first(30, 0), "regressed", (1, 1)),
        (SLIP, "inconclusive", (0, 1)),
        (first(13, np.nan), "no_verdict", (3, 3)),
        (first(120, np.nan), "no_verdict", (3, 3)),
        (first(6, np.nan), "inconclusive", (0, 1)),
        (first(2, np.nan), "passed", (0, 0)),
    ],
)
def test_verdicts_and_exit_codes(after, verdict, codes):
    lenient, strict = (compared(run("a"), run("b", after), strict=strict) for strict in (False, True))
    assert (lenient.verdict, lenient.evaluators[0].verdict) == (verdict, verdict)
    assert (lenient.exit_code, strict.exit_code) == codes


def test_errors_are_left_out_of_the_mean_and_bounded():
    (change,) = compared(run("a"), run("b", first(6, np.nan))).evaluators
    assert (change.delta, change.candidate_coverage) == (0, 0.95)
    assert (change.delta_if_gaps_low, change.delta_if_gaps_high) == pytest.approx((-0.05, 0))
    assert change.reason == "its coverage fell from 100% to 95%"


def test_lower_is_better():
    low, high = (
        run(name, 1 - values, scorer={"lower_is_better": True}) for name, values in (("a", GOOD), ("b", first(30, 0)))
    )
    assert compared(low, high).reasons == ("quality: rose from 0.000 to 0.250, which noise is unlikely to explain.",)
    assert compared(high, low).verdict == "passed"


def test_drops_are_shares_of_the_scale():
    def verdict(before, after, **scale):
        return compared(run("a", GOOD * before, scorer=scale), run("b", GOOD * after, scorer=scale)).verdict

    assert [verdict(90, after, high=100) for after in (89, 85)] == ["passed", "regressed"]
    assert [verdict(0.002, after, high=None) for after in (0.00199, 0.001)] == ["passed", "regressed"]


def test_tolerances_and_smallest_drops():
    before, slip, fall = run("a"), run("b", SLIP), run("b", GOOD * 0.9)
    assert compared(before, slip, tolerances={"QUALITY": 0.1}).verdict == "passed"
    assert compared(before, fall, min_drops={"quality": 0.15}, tolerance=0.15).verdict == "passed"
    assert compared(before, run("b", GOOD * 0.985), tolerance=0.01).verdict == "regressed"
    assert "Did you mean 'quality'" in compared(before, slip, tolerances={"qualty": 0.1}).warnings[0]


def test_too_few_sessions_cannot_pass():
    found = compared(run("a", [1] * 3, list("abc")), run("b", [1] * 3, list("abc")), tolerance=1)
    assert (found.verdict, found.evaluators[0].detectable_drop) == ("inconclusive", None)
    assert "no result could be told from noise" in found.reasons[0]


@pytest.mark.parametrize("scenarios", [[f"s{n}" for n in range(10)], [""] * 10], ids=["paired", "unpaired"])
def test_the_trials_asked_for_settle_it(scenarios):
    def with_trials(count):
        return compared(*(run(name, [0.8] * 10 * count, scenarios * count) for name in "ab"))

    more = with_trials(1).evaluators[0].more_trials
    assert with_trials(1).verdict == "inconclusive"
    assert with_trials(1 + (more if scenarios[0] else -(-more // 10))).verdict == "passed"


@pytest.mark.parametrize(("size", "after", "verdict"), [(1, 1, "passed"), (12, 1, "passed"), (1, 0, "regressed")])
def test_the_sessions_asked_for_settle_a_pass_rate(size, after, verdict):
    def with_sessions(count):
        others = {name: np.ones(count) for name in "xyz"}
        sides = (run(name, [value] * count, [""] * count, also=others) for name, value in (("a", 1), ("b", after)))
        return next(each for each in compared(*sides).evaluators if each.evaluator == "quality")

    assert with_sessions(size + with_sessions(size).more_trials).verdict == verdict


def test_scores_that_share_a_reason_share_a_line():
    before, after = (
        run(name, values, also={"x": values, "y": GOOD}) for name, values in (("a", GOOD), ("b", GOOD * 0))
    )
    assert compared(before, after).reasons == (
        "quality, x: fell from 1.000 to 0.000, which noise is unlikely to explain.",
    )


def test_a_judge_that_failed_is_not_said_to_be_absent():
    def warnings(also):
        return " ".join(compared(*(run(name, scorer={"kind": "check"}, also=also) for name in "ab")).warnings)

    assert "Only the checks gate" in warnings({})
    assert "Only the checks gate" not in warnings({"judged": GOOD * np.nan})


def test_a_drop_that_was_shown_is_not_called_too_small_to_show():
    (change,) = compared(run("a"), run("b", first(30, 0))).evaluators
    assert 0.02 < change.detectable_drop < -change.delta
    (change,) = compared(run("a"), run("b", first(6, 0))).evaluators
    assert (change.verdict, change.detectable_drop) == ("regressed", pytest.approx(0.05))


@pytest.mark.parametrize("difference", [{"version": "2"}, {"judge": "other"}, {"kind": "imported"}])
def test_another_judge_or_version_is_refused_even_beside_a_regression(difference):
    before, after = run("a", also={"other": GOOD}), run("b", scorer=difference, also={"other": first(30, 0)})
    found = compared(before, after)
    assert (found.verdict, found.exit_code) == ("no_verdict", 3)
    assert "cannot be compared" in found.reasons[0]
    assert compared(before, after, evaluators=["other"]).verdict == "regressed"


def test_gate_replaces_the_family():
    before, after = run("a", also={"other": GOOD}), run("b", first(30, 0), also={"other": GOOD})
    found = compared(before, after, evaluators=["Other"])
    assert found.verdict == "passed"
    assert [(each.evaluator, each.gates, each.verdict) for each in found.evaluators] == [
        ("other", True, "passed"),
        ("quality", False, "regressed"),
    ]
    with pytest.raises(UsageError, match="Did you mean 'other'"):
        compared(before, after, evaluators=["othr"])


def test_a_score_that_vanished_cannot_pass_and_a_new_one_does_not_gate():
    both, one = run("a", also={"other": GOOD}), run("b")
    assert compared(both, one).verdict == "inconclusive"
    assert compared(both, one, evaluators=["other"]).verdict == "no_verdict"
    assert compared(one, both).verdict == "passed"


def test_imported_results_that_dwindle_cannot_pass():
    def sampled(name, count):
        return run(name, first(1000 - count, np.nan, np.ones(1000)), [""] * 1000, {"unscored": []})

    assert compared(sampled("a", 200), sampled("b", 190)).verdict == "passed"
    assert compared(sampled("a", 1000), sampled("b", 200)).verdict == "inconclusive"


def test_nothing_to_gate_on_an_empty_run_and_an_incomplete_one_have_no_verdict():
    informing = {"gates": False}
    pairs = [(run("a", scorer=informing), run("b", scorer=informing))]
    for other in (run("b", [], []), run("b", incomplete_reasons=("a file was cut short",))):
        pairs += [(run("a"), other), (other, run("a")), (other, other)]
    assert {compared(*pair).verdict for pair in pairs} == {"no_verdict"}


def test_a_small_service_cannot_fail_behind_a_large_one():
    before = in_services("a", large=np.ones(5000), small=np.ones(30))
    found = compared(before, in_services("b", large=np.ones(5000), small=first(15, 0, np.ones(30))))
    assert found.verdict == "regressed"
    assert {each.service: each.verdict for each in found.services} == {"large": "passed", "small": "regressed"}


def test_one_services_count_never_reads_as_the_total():
    marks = {"service": [Mark("x", None, np.arange(60)), Mark("y", None, np.arange(60, 120))]}
    found = compared(run("a", marks=marks), run("b", marks=marks))
    assert found.method == "x: Paired by scenario: 20 in both runs. y: Paired by scenario: 20 in both runs."


def test_services_that_vanish_appear_or_are_renamed():
    two, one = in_services("a", large=GOOD, small=GOOD), in_services("b", large=GOOD)
    assert compared(two, one).reasons == ("small: The candidate has no sessions of this service.",)
    assert compared(two, one).exit_code == 3
    assert compared(two.of_services(["large"]), one).verdict == "passed"
    assert compared(one, two).verdict == "passed"
    assert any("small is a new service" in warning for warning in compared(one, two).warnings)
    assert compared(one, in_services("c", renamed=GOOD)).verdict == "passed"


def test_added_gone_and_changed_scenarios_are_listed_and_do_not_block():
    scenarios = ["new"] * 60 + SCENARIOS[3:]
    marks = {"reference": [Mark("same", None, np.arange(174)), Mark("edited", None, np.arange(174, 177))]}
    after = run("b", [0] * 30 + [np.nan] * 30 + [1] * 114 + [0] * 3, scenarios, marks)
    found = compared(run("a", marks=referenced(120)), after)
    assert (found.verdict, found.paired, found.candidate.compared_sessions) == ("passed", True, 114)
    assert [(each.status, each.scenario) for each in found.scenarios] == [
        ("added", "new"),
        ("gone", "s00"),
        ("changed", "s39"),
    ]


def test_a_scenario_that_is_still_listed_but_left_no_trace_cannot_pass():
    before, after = run("a", marks=referenced(120)), run("b", GOOD[3:], SCENARIOS[3:], referenced(117))
    assert compared(before, after).verdict == "passed"
    assert compared(before, replace(after, unmatched_references=1)).verdict == "inconclusive"


def test_the_trials_to_settle_a_collapse_are_those_to_show_it(capsys):
    print_comparison(
        compared(
            *(run(name, [value] * 3, list("abc"), also={"other": GOOD[:3]}) for name, value in (("a", 1), ("b", 0)))
        )
    )
    assert "About 1 more trial of each scenario" in capsys.readouterr().out


def test_a_suite_that_mostly_did_not_run_cannot_pass():
    before = run("a", marks=referenced(120))
    assert compared(before, run("b", GOOD[:60], SCENARIOS[:60], referenced(60))).verdict == "inconclusive"
    assert compared(before, run("b", marks=referenced(120, "edited"))).verdict == "no_verdict"
    assert compared(before, run("b", GOOD, ["other"] * 120, referenced(120))).verdict == "no_verdict"


@pytest.mark.parametrize("field", ["scenarios", "prompts"])
@pytest.mark.parametrize(("unshared", "paired"), [(24, True), (27, False)])
def test_without_references_pairing_needs_four_fifths_in_common(field, unshared, paired):
    keys = (SCENARIOS, ["new"] * unshared + SCENARIOS[unshared:])
    sides = [
        replace(run(name, GOOD, [""] * 120), **{field: np.array(each, object)})
        for name, each in zip("ab", keys, strict=True)
    ]
    found = compared(*sides)
    assert found.paired == paired
    assert any("mix of traffic" in warning for warning in found.warnings) != paired


def test_a_prefix_on_every_session_id_is_not_a_scenario():
    found = compared(run("a", GOOD, ["session"] * 120), run("b", first(30, 0), ["session"] * 120))
    assert (found.paired, found.verdict) == (False, "regressed")


def test_a_few_referenced_sessions_do_not_hide_the_traffic():
    scenarios = SCENARIOS[-12:]
    before, after = (
        run(name, values, scenarios + [""] * 108, referenced(12))
        for name, values in (("a", GOOD), ("b", first(12, 1, GOOD * 0)))
    )
    assert compared(before, after).verdict == "regressed"


def test_broken_flaky_and_fixed_scenarios_with_examples():
    before, after = GOOD.copy(), GOOD.copy()
    after[[0, 1, 2, 4]] = before[[6, 7]] = 0
    found = compared(run("a", before), run("b", after)).scenarios
    assert [(each.status, each.scenario, each.baseline_example, each.candidate_example) for each in found] == [
        ("broken", "s00", "a-0", "b-0"),
        ("fixed", "s02", "a-6", "b-6"),
        ("flaky", "s01", "a-3", "b-4"),
    ]
    assert (found[2].scores[0].candidate_passed, found[2].scores[0].candidate_trials) == (2, 3)


def test_scenarios_behind_a_regression_come_before_those_that_noise_broke():
    before = run("a", also={"noisy": first(3, 1, first(6, 0))})
    after = run("b", first(90, 1, first(120, 0)), also={"noisy": first(3, 0)})
    assert [each.scenario for each in compared(before, after).scenarios][::10] == ["s30", "s00"]


def test_strata_slices_and_the_mix():
    def traffic(name, easy, hard_score=0.2):
        marks = [Mark("intent", "easy", np.arange(easy)), Mark("intent", "hard", np.arange(easy, 400))]
        return run(
            name, first(easy, 1, np.full(400, hard_score)), [""] * 400, {"attribute": marks}, attributes=["intent"]
        )

    before, after = traffic("a", 300), traffic("b", 100)
    assert compared(before, after).verdict == "regressed"
    found = compared(before, after, strata=["intent"])
    assert found.verdict == "passed"
    assert {each.value: each.candidate_share for each in found.mix if each.moved} == {"easy": 0.25, "hard": 0.75}
    slices = compared(before, traffic("b", 300, hard_score=0.1), by=["intent"]).slices
    assert [(each.value, each.worse, each.delta) for each in slices] == [("hard", True, -0.1), ("easy", False, 0)]


def test_scenarios_that_must_pass():
    def verdict(after, pattern):
        (rule, *_) = compared(run("a"), run("b", after), must_pass=[pattern]).rules
        return rule.verdict, rule.examples

    assert verdict(first(1, 0), "s0*") == ("regressed", ("b-0",))
    assert verdict(first(1, 0), "s01") == ("passed", ())
    assert verdict(first(1, np.nan), "s00") == verdict(GOOD, "absent") == ("no_verdict", ())
    assert compared(run("a"), run("b", first(1, 0)), must_pass=["s00"]).exit_code == 1


def test_minimums_hold_for_each_service():
    sides = [in_services(name, large=GOOD, small=GOOD * 0.7) for name in "ab"]
    found = compared(*sides, scoring={"minimums": {"quality": 0.8}})
    assert [(rule.service, rule.verdict) for rule in found.rules] == [("small", "regressed"), ("large", "passed")]
    assert found.exit_code == 1


@pytest.mark.parametrize(
    ("after", "budget", "verdict"),
    [
        (GOOD * 150, {"increase": 0.2}, "regressed"),
        (GOOD * 110, {"increase": 0.2}, "passed"),
        (first(1, 5000, GOOD * 100), {"increase": 0.2}, "inconclusive"),
        (np.tile([1500] + [90] * 9, 12), {"increase": 0.5}, "regressed"),
        (first(12, 900, GOOD * 100), {"p95": 500}, "regressed"),
        (first(3, 900, GOOD * 100), {"p95": 500, "mean": 120}, "passed"),
        (first(60, np.nan, GOOD), {"mean": 500}, "no_verdict"),
    ],
)
def test_budgets(after, budget, verdict):
    sides = run("a"), run("b")
    sides[0].usage["tokens"], sides[1].usage["tokens"] = GOOD * 100, after.astype(float)
    assert compared(*sides, budgets={"tokens": budget}).verdict == verdict
