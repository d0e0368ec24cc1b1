import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from hashlib import md5
from pathlib import Path

import pytest

import tracegrade
from support.judge_server import Fault
from support.judging import OPENAI, Loaded, settings_of
from support.telemetry import Session, Turn
from tracegrade import UsageError
from tracegrade.evaluators import per_session
from tracegrade.evaluators.per_session import budget, reading
from tracegrade.evaluators.per_session.ledger import Ledger
from tracegrade.settings import load_settings

PRICES = {"judge": {"input": 10, "output": 100}}  # Each call costs $0.007.


def scored_sessions(judged):
    return set(judged.of("session_id", status="scored"))


def test_the_estimate_counts_the_calls_that_the_run_makes(shop, server):
    shop.copy_store()
    settings = settings_of(OPENAI, [], prices=PRICES, max_calls=5)
    estimate = tracegrade.estimate("loaded", config=settings)
    assert not server.requests and "would stop at --max-calls 5" in str(estimate)
    assert estimate.cost_usd == pytest.approx((estimate.total.input_tokens * 10 + estimate.calls * 150 * 100) / 1e6)
    shop.judge(OPENAI, [])
    assert estimate.calls == len(server.requests) == 13
    again = tracegrade.estimate("loaded", config=settings)
    assert (again.calls, again.total.cached, again.cost_usd, again.cap) == (0, 13, 0, None)


def test_the_estimate_leaves_room_for_the_dearest_outcome_of_a_call(one, server):
    one.copy_store()
    estimate = tracegrade.estimate("loaded", config=settings_of(prices=PRICES, max_cost=0.1))
    assert estimate.cost_usd < 0.1 and estimate.cap == "--max-cost 0.1"
    assert one.judge(prices=PRICES, max_cost=0.1).of() == ["skipped"]
    assert one.judge(prices=PRICES, max_cost=float(str(estimate).split()[-1].rstrip("."))).of() == ["scored"]


def test_a_rerun_makes_no_calls_but_another_model_does(one, server):
    first, second = one.judge(), one.judge(max_calls=0)
    assert second.of("explanation") == first.of("explanation") == ["Because."] and len(server.requests) == 1
    assert [second.usage["Builtin.Helpfulness"][name] for name in ("calls", "cached", "cost_usd")] == [0, 1, 0]
    assert first.usage["Builtin.Helpfulness"]["cost_usd"] is None
    one.judge("openai:other")
    assert len(server.requests) == 2


@pytest.mark.slow
def test_the_same_conversation_is_paid_for_once(tmp_path, server, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_TARGETS", 2)
    monkeypatch.setattr(reading, "BATCHES_A_SCAN", 2)
    assert Loaded(tmp_path, [Session() for _ in range(7)]).judge().of() == ["scored"] * 7
    assert len(server.requests) == 1


def test_a_sample_is_the_same_whole_sessions_and_grows_by_adding(many, server):
    small, large, share = (many.judge(sample=size) for size in (4, "12", "50%"))
    assert len(small.scores) == 8 and len(scored_sessions(small)) == 4
    assert scored_sessions(small) < scored_sessions(large) and small.findings["judge_sample"]["count"] == 4
    assert scored_sessions(small) == set(
        sorted((f"s{i:02}" for i in range(30)), key=lambda s: md5(s.encode()).digest())[:4]
    )
    assert 8 <= len(scored_sessions(share)) <= 22


def test_coverage_counts_against_the_sample(many, server):
    result = many.run(sample=3, minimums={"Helpfulness": 0.5})
    assert result.exit_code == 0 and result.minimums[0].coverage == 1


@pytest.mark.slow
def test_two_runs_of_a_suite_sample_the_same_scenarios(tmp_path, server):
    references = tmp_path / "suite.jsonl"
    references.write_text("".join(f'{{"scenario_id": "case{i}", "turns": [{{"input": "Q{i}"}}]}}\n' for i in range(20)))
    samples = []
    for side, order in (("a", range(20)), ("b", reversed(range(20)))):
        (tmp_path / side).mkdir()
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(tmp_path / side)
            loaded = Loaded(
                tmp_path / side, [Session([Turn(f"Q{i}")], scenario=f"case{i}") for i in order], references=references
            )
            samples.append(scored_sessions(loaded.judge(sample=5)))
    assert not samples[0] & samples[1]
    assert {each.partition("-")[0] for each in samples[0]} == {each.partition("-")[0] for each in samples[1]}


@pytest.mark.parametrize(
    ("typed", "meant"), [(200, "200"), ("10 %", "10%"), (0.07, "7%"), (".5", "50%"), (1.0, "100%")]
)
def test_samples_as_users_type_them(typed, meant):
    assert load_settings({"sample": typed}).judge.sample == meant


@pytest.mark.parametrize("typed", ["0", "0%", "150%", "2.5", "-3", "half"])
def test_what_is_no_sample_is_refused(typed):
    with pytest.raises(UsageError, match="not a sample"):
        load_settings({"sample": typed})


def test_a_cap_on_calls_stops_between_sessions_in_the_samples_order(many, server):
    capped = many.judge(max_calls=9)
    assert len(server.requests) == 8 and capped.of(status="skipped", applies=True) == ["skipped"] * 52
    assert capped.incomplete_reasons == ["Judging stopped at --max-calls 9, after 4 of 30 sessions."]
    assert scored_sessions(capped) == scored_sessions(many.judge(sample=4))


def test_a_cap_on_cost_holds_with_calls_in_flight(many, server):
    server.delay_seconds = 0.02
    capped = many.judge(prices=PRICES, max_cost=0.2, max_output_tokens=40, concurrency=32)
    spent = len(server.requests) * 0.007
    assert 0.15 < spent <= 0.2 and server.most_in_flight > 1
    assert capped.usage["Builtin.Helpfulness"]["cost_usd"] == pytest.approx(spent)
    sessions = scored_sessions(capped)
    assert len(capped.of(status="scored")) == 2 * len(sessions) and len(capped.scores) == 60
    assert sessions == scored_sessions(many.judge(sample=len(sessions)))


def test_small_calls_do_not_take_the_budget_from_a_large_one_that_waits():
    settings = settings_of(prices=PRICES, max_cost=1)
    purse = budget.Budget(per_session.offered(settings)[:1], settings)
    purse.reserve(0.5)
    with ThreadPoolExecutor() as pool:
        large = pool.submit(purse.reserve, 0.8)
        assert not wait([large], timeout=0.1).done
        small = pool.submit(purse.reserve, 0.1)
        overtook = wait([small], timeout=0.1).done
        purse.settle(*purse.accounts.values(), 0.5, budget.Tokens(input=1))
    assert not overtook and large.exception() is None


def test_retries_count_against_the_cap(many, server):
    server.answer = lambda request: Fault(cut=True)
    assert many.judge(max_calls=10).incomplete_reasons and len(server.requests) == 10


def test_a_run_stopped_by_a_cap_cannot_pass(many, server):
    assert many.run(max_calls=58, minimums={"Helpfulness": 0.5}).exit_code == 3


def test_the_default_caps_hold_with_and_without_a_price(many, server, monkeypatch):
    monkeypatch.setattr(budget, "DEFAULT_MAX_CALLS", 6)
    assert "--max-calls 6" in many.judge().incomplete_reasons[0] and len(server.requests) == 6
    assert "--max-cost 5" in many.judge(prices={"judge": {"input": 5000, "output": 0}}).incomplete_reasons[0]


def test_a_cost_cap_without_a_price_is_refused(one):
    with pytest.raises(UsageError, match=r'\[prices."judge"\]'):
        one.judge(max_cost=1)


def test_a_ledger_counts_a_call_that_never_settled_at_its_dearest(one):
    store, settings = one.copy_store(), settings_of(prices=PRICES, max_cost=1)
    Ledger(store, "a/b").begin()

    def next_run(series="a/b"):
        return budget.Budget(per_session.offered(settings)[:1], settings, Ledger.kept_for(store, series))

    killed = next_run()
    killed.reserve(0.3)
    killed.settle(*killed.accounts.values(), 0.3, budget.Tokens(input=10_000))
    killed.reserve(0.6)
    assert Ledger(store, "a/b").spent() == (2, pytest.approx(0.7))
    with pytest.raises(budget.CapReached, match="--max-cost 1"):
        next_run().reserve(0.31)
    assert Ledger.kept_for(store, "other") is None


@pytest.mark.slow
def test_two_runs_at_once_share_a_cache_that_survives_a_torn_line(many, server):
    many.copy_store()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda size: many.judge(sample=size), [3, 5]))
    for path in Path(".tracegrade/verdicts").iterdir():
        path.write_bytes(path.read_bytes() + b'{"key":"abc","value":1.0,"label":"Ab\xc3')
    server.requests.clear()
    assert many.judge(sample=5).of() == ["scored"] * 10 and not server.requests


@pytest.mark.slow
def test_prune_keeps_the_verdicts_that_a_run_used(one, server):
    one.run(name="first")
    one.run(name="second")
    tracegrade.prune("first")
    assert one.judge(max_calls=0).of() == ["scored"]
    tracegrade.prune("second")
    assert not list(Path(".tracegrade/verdicts").iterdir())


@pytest.mark.slow
def test_a_killed_run_resumes(many, server):
    many.copy_store()
    Path("tracegrade.toml").write_text("[judge]\nconcurrency = 1\n")
    reached = threading.Event()

    def answer(request):
        if len(server.requests) == 11:
            reached.set()
            return Fault(hang_seconds=5)
        return None

    server.answer = answer
    command = "import tracegrade; tracegrade.run('loaded', judge='openai:judge', evaluators=['Helpfulness'])"
    with subprocess.Popen([sys.executable, "-c", command]) as process:
        assert reached.wait(120)
        process.kill()
    usage = many.judge().usage["Builtin.Helpfulness"]
    assert (usage["cached"], usage["calls"]) == (10, 50)
