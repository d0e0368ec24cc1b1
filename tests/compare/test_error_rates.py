"""Quick, seeded versions of benchmarks/gate.py and benchmarks/causes.py."""

import causes
import gate
import numpy as np
import pytest
from gate_simulation import margin, snapshot

from tracegrade.compare import compare_snapshots
from tracegrade.compare.snapshot import Mark
from tracegrade.settings import Settings


def name_of(case):
    return f"{case.size}, {case.truth}"


@pytest.mark.parametrize("case", [case for case in gate.CASES if case.target and case.scenarios != 200], ids=name_of)
def test_the_gate_meets_its_targets(case):
    runs = 60 if case.at_most else 25
    rates = gate.measure(case, runs)
    assert case.is_met(rates["regressed"], runs)
    assert rates["no_verdict"] == 0


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("name", causes.FAULTS)
def test_a_planted_fault_is_ranked_first(name, paired):
    fault, *targets = causes.FAULTS[name]
    rng, target = np.random.default_rng(0), targets[not paired]
    ranks = [rank for _ in range(3) for rank in causes.ranks(fault, causes.simulated_agent(rng), rng, paired)]
    assert ranks.count(0) / len(ranks) >= target - margin(target, len(ranks))


@pytest.mark.parametrize("paired", [True, False])
def test_an_unchanged_agent_seldom_gets_a_cause(paired):
    rng = np.random.default_rng(0)
    agent = iter([causes.simulated_agent(rng)] * 50)
    assert causes.false_alarms(agent, rng, paired, 50) <= 0.05 + margin(0.05, 50)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "settings"), [("service", {}), ("attribute", {"by": ["part"]})])
def test_twenty_services_or_slices_share_the_false_alarms(kind, settings):
    rng, runs = np.random.default_rng(0), 80
    parts = np.split(np.arange(2000), 20)
    marks = [Mark(*((str(n), None) if kind == "service" else ("part", str(n))), part) for n, part in enumerate(parts)]

    def run(name):
        scores = {f"score{n}": rng.beta(1, 0.5, 2000) for n in range(5)}
        made = snapshot(name, scores, [""] * 2000, {kind: marks}, attributes=["part"])
        made.summaries.extend(
            row.model_copy(update={"service": str(n)}) for row in made.summaries[:] for n in range(20)
        )
        return made

    found = [compare_snapshots(run("a"), run("b"), Settings(gate=settings)) for _ in range(runs)]
    assert all(len(each.slices or each.evaluators) == 100 and each.verdict != "no_verdict" for each in found)
    alarms = [any(s.worse for s in each.slices) if settings else each.verdict == "regressed" for each in found]
    assert np.mean(alarms) <= 0.05 + margin(0.05, runs)
