"""How often the gate blocks simulated runs: false alarms when nothing changed, and power when something did.

    python benchmarks/gate.py [--runs N]

Exits 1 if a rate misses its target by more than chance explains.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gate_simulation import LEVELS, margin, simulated_pair

from tracegrade.compare import compare_snapshots
from tracegrade.settings import Settings


@dataclass(frozen=True)
class Case:
    scenarios: int
    trials: int
    truth: str
    change: dict[str, Any] = field(default_factory=dict)
    at_most: float | None = None
    at_least: float | None = None

    @property
    def size(self) -> str:
        return f"{self.scenarios} x {self.trials}" if self.change.get("paired", True) else f"{self.scenarios:,} a side"

    @property
    def target(self) -> str:
        if self.at_most:
            return f"at most {self.at_most:.0%}"
        return f"at least {self.at_least:.0%}" if self.at_least else ""

    def is_met(self, rate: float, runs: int) -> bool:
        if self.at_most is not None:
            return rate <= self.at_most + margin(self.at_most, runs)
        return self.at_least is None or rate >= self.at_least - margin(self.at_least, runs)


CASES = (
    Case(50, 3, "no change", at_most=0.05),
    Case(50, 3, "no change, 10% of judge calls fail", {"judge_errors": 0.1}, at_most=0.05),
    Case(50, 3, "drop of 0.05", {"drops": {"binary": 0.05}}),
    Case(50, 3, "drop of 0.10", {"drops": {"binary": 0.10}}),
    Case(50, 3, "drop of 0.13", {"drops": {"binary": 0.13}}, at_least=0.8),
    Case(50, 3, "all five scores drop 0.05", {"drops": dict.fromkeys(LEVELS, 0.05)}),
    Case(50, 3, "five scenarios break", {"broken": 5}, at_least=0.9),
    Case(50, 3, "three scenarios break", {"broken": 3}),
    Case(10, 3, "no change", at_most=0.05),
    Case(10, 3, "drop of 0.20", {"drops": {"binary": 0.20}}),
    Case(200, 3, "no change", at_most=0.05),
    Case(200, 3, "drop of 0.06", {"drops": {"binary": 0.06}}, at_least=0.8),
    Case(2000, 1, "no change", {"paired": False}, at_most=0.05),
    Case(2000, 1, "drop of 0.04", {"paired": False, "drops": {"binary": 0.04}}, at_least=0.8),
)


def measure(case: Case, runs: int) -> dict[str, float]:
    """The share of runs with each verdict, and the share that "any mean fell by over 0.02" would block."""
    rng, settings = np.random.default_rng(CASES.index(case)), Settings()
    counts: Counter[str] = Counter()
    for _ in range(runs):
        comparison = compare_snapshots(*simulated_pair(rng, case.scenarios, case.trials, **case.change), settings)
        counts[comparison.verdict] += 1
        counts["naive"] += any((change.delta or 0) < -0.02 - 1e-9 for change in comparison.evaluators)
    return {name: counts[name] / runs for name in ("regressed", "passed", "no_verdict", "naive")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=500, help="comparisons a row; twice as many if nothing changed")
    runs = parser.parse_args().runs
    print("| Scenarios x trials | Truth | Fixed 0.02 rule blocks | Regressed | Passed | Target |\n" + "|---" * 6 + "|")
    missed = 0
    for case in CASES:
        count = runs * 2 if case.at_most else runs
        rates = measure(case, count)
        is_met = case.is_met(rates["regressed"], count)
        missed += not is_met
        cells = [case.size, case.truth, f"{rates['naive']:.0%}", f"{rates['regressed']:.1%}", f"{rates['passed']:.0%}"]
        print(f"| {' | '.join(cells)} | {case.target}{'' if is_met else ' (missed)'} |", flush=True)
    raise SystemExit(bool(missed))


if __name__ == "__main__":
    main()
