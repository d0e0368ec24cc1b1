"""How causes are ranked, merged and linked to scores, on traffic with no references."""

import numpy as np
import pytest
from gate_simulation import snapshot

from tracegrade.compare import compare_snapshots
from tracegrade.compare.snapshot import Mark
from tracegrade.settings import Settings

ALL = range(200)


def traffic(name, *marks, failing=(), **changes):
    """Each mark is a kind, a subject, a detail and sessions."""
    by_kind = {}
    for kind, subject, detail, places in marks:
        by_kind.setdefault(kind, []).append(Mark(subject, detail, np.array(places)))
    return snapshot(name, {"quality": 1.0 - np.isin(ALL, failing)}, [""] * 200, by_kind, **changes)


def causes(before, after, **gate):
    return compare_snapshots(before, after, Settings(gate=gate)).causes


def named(before, after, **gate):
    return [(cause.kind, cause.subject, cause.detail) for cause in causes(before, after, **gate)]


def used(tool, places, names=""):
    return "tool_used", tool, names, places


def test_a_skipped_tool_is_named_though_the_scores_pass():
    found = compare_snapshots(traffic("a", used("track", range(100))), traffic("b"), Settings())
    assert found.verdict == "passed"
    (cause,) = found.causes
    assert cause.description == "track is called in 0% of sessions, down from 50%."
    assert (cause.baseline_examples, cause.goes_with) == (("a-0", "a-1", "a-2"), ())


def test_calls_that_the_archive_may_lack_are_not_a_skipped_tool():
    after = traffic("b", used("track", range(100)), ("unscored", "Check.ToolCalls", "1", range(100, 200)))
    assert named(traffic("a", used("track", ALL)), after) == []


def test_a_cause_goes_with_the_score_that_falls_where_it_occurs():
    before, marks = traffic("a", used("track", ALL)), [used("track", range(60, 200))]
    ((link,),) = [cause.goes_with for cause in causes(before, traffic("b", *marks, failing=range(60)))]
    assert (link.evaluator, link.effect) == ("quality", pytest.approx(-0.3))
    (harmless,) = causes(before, traffic("b", *marks, failing=range(0, 200, 4)))
    assert harmless.goes_with == ()


def test_a_score_that_few_sessions_have_goes_with_a_cause_by_its_own_fall():
    before = traffic("a", used("track", range(150, 200)))
    after = traffic("b", used("track", range(150, 200)), ("tool_failed", "track", None, range(180, 200)))
    after.scores["quality"][180:] = 0
    for run in (before, after):
        run.scores["quality"][:150] = np.nan
    found = compare_snapshots(before, after, Settings())
    (cause,) = found.causes
    assert (cause.candidate_rate, found.evaluators[0].delta) == (0.1, -0.4)
    assert cause.goes_with[0].effect == pytest.approx(-0.4)


@pytest.mark.parametrize("kind", ["tool_failed", "tool_repeated"])
def test_the_examples_of_a_tools_fault_call_that_tool_on_both_sides(kind):
    calls, fault = used("track", range(150, 200)), (kind, "track", None, range(180, 200))
    (cause,) = causes(traffic("a", calls), traffic("b", calls, fault))
    assert (cause.baseline_examples[0], cause.candidate_examples[0]) == ("a-150", "b-180")
    (cause,) = causes(traffic("a"), traffic("b", used("track", range(180, 200)), fault))
    assert (cause.kind, cause.baseline_examples[0]) == ("tool_failed" if kind == "tool_failed" else "tool_used", "a-0")


def test_failures_spread_over_many_tools_are_the_agents():
    tools = [used(f"tool{n}", ALL) for n in range(10)]
    failures = [("tool_failed", f"tool{n}", None, range(8 * n, 8 * n + 8)) for n in range(10)]
    assert named(traffic("a", *tools), traffic("b", *tools, *failures))[0] == ("any_failed", "agent", None)


def test_an_agent_that_calls_no_tool_at_all():
    before = traffic("a", *(used(f"tool{n}", range(50 * n, 50 * n + 50)) for n in range(4)))
    assert named(before, traffic("b"))[0] == ("no_tool_called", "agent", None)


def test_a_crash_ranks_before_the_tools_that_it_skips():
    after = traffic("b", used("track", range(60, 200)), ("turn_unanswered", "agent", None, range(60)))
    assert [kind for kind, _, _ in named(traffic("a", used("track", ALL)), after)] == ["turn_unanswered", "tool_used"]


def test_a_renamed_argument_is_reported_as_the_one_gone():
    before, after = (traffic(name, used("track", ALL, names)) for name, names in (("a", "id zip"), ("b", "code id")))
    assert named(before, after) == [("argument_missing", "track", "zip")]


def test_a_change_of_telemetry_is_not_a_cause():
    plain = traffic("a", used("track", ALL, None))
    rich = traffic(
        "b",
        used("track", range(100), "id"),
        used("track", range(100, 200), "id zip"),
        ("system_prompt", "abc", None, ALL),
        ("model", "m", None, ALL),
        ("tools", '[["track", "abc"]]', None, ALL),
    )
    results_only = traffic("c", turns=np.zeros(200))
    assert named(plain, rich) == named(rich, plain) == named(rich, results_only) == []


def test_a_tool_that_follows_the_mix_is_no_cause_within_strata():
    def with_parcels(name, count):
        intents = [("attribute", "intent", "parcel", range(count)), ("attribute", "intent", "other", range(count, 200))]
        return traffic(name, used("track", range(count)), *intents, attributes=["intent"])

    before, after = with_parcels("a", 150), with_parcels("b", 50)
    assert named(before, after) == [("tool_used", "track", None)]
    assert named(before, after, strata=["intent"]) == []


def test_one_busy_user_is_no_cause():
    def with_users(name, *marks):
        users = [("user", "user.id", f"{name}{n}", range(20 * n, 20 * n + 20)) for n in range(10)]
        return traffic(name, used("find", ALL), *users, *marks, user_attribute="user.id")

    before, after = with_users("a"), with_users("b", used("export", range(20)))
    assert named(before, after) == [("tool_used", "export", None)]
    assert named(before, after, user="user.id") == []


def test_many_trials_of_a_few_scenarios_are_enough():
    scenarios = ["a"] * 10 + ["b"] * 10 + ["c"] * 10
    marks = {"tool_used": [Mark("track", "", np.arange(10))]}
    found = causes(snapshot("a", {}, scenarios, marks), snapshot("b", {}, scenarios))
    assert [cause.subject for cause in found] == ["track"]
