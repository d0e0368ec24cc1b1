"""How often the ranking of causes names a planted fault, and how often it names one when there is none.

    python benchmarks/causes.py [--splits N] [--unreliable] [ARCHIVE]

One agent's trials are split at random into two runs, and a fault is planted in one of its six most called tools in the
second. The agent is simulated, or else the one in ARCHIVE, which needs two or more trials of each scenario.
With the default agent, exits 1 if a rate misses its target by more than chance explains.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from gate_simulation import margin, snapshot

import tracegrade
from tracegrade.compare import compare_snapshots
from tracegrade.compare.result import Cause
from tracegrade.compare.snapshot import Mark, Snapshot
from tracegrade.settings import Settings

SCENARIOS, TRIALS = 50, 4
TOOLS_TRIED = 6
FALSE_ALARMS = 0.05
TOOL_USE = (0.8, 0.6, 0.45, 0.35, 0.3, 0.25, 0.2, 0.2, 0.15, 0.1, 0.1, 0.05, 0.05, 0.02)
"""The share of the simulated agent's sessions that call each of its tools."""
ONE_UNRELIABLE = (0, 0, 0, 0.4) + (0,) * (len(TOOL_USE) - 4)
"""The share of each tool's calls that fail, as in the agent for which the targets were set."""
ALL_UNRELIABLE = (0.04,) * len(TOOL_USE)


class Call(NamedTuple):
    tool: str
    turn: int
    names: tuple[str, ...]
    arguments: str
    failed: bool


class Session(NamedTuple):
    scenario: str
    calls: list[Call]


Fault = Callable[[Call, np.random.Generator, float], list[Call]]
"""What becomes of a call of the faulty tool, given a number from 0 to 1 drawn once for its session."""

FAULTS: dict[str, tuple[Fault, float, float]] = {  # with the targets for paired runs and for unpaired ones
    "always skipped": (lambda call, rng, luck: [], 1, 1),
    "always tripled": (lambda call, rng, luck: [call] * 3, 1, 1),
    "an argument always missing": (lambda call, rng, luck: [call._replace(names=call.names[1:])], 1, 1),
    "skipped in half the sessions": (lambda call, rng, luck: [call] * (luck < 0.5), 0.74, 0.45),
    "30% of calls fail": (lambda call, rng, _: [call._replace(failed=call.failed or rng.random() < 0.3)], 0.81, 0.79),
}


def simulated_agent(rng: np.random.Generator, failure_rates: Sequence[float] = ONE_UNRELIABLE) -> list[Session]:
    """Which tools it calls depends mostly on the scenario. Now and then a call fails, repeats or omits an option."""
    sessions = []
    for scenario in range(SCENARIOS):
        habits = rng.beta(0.5 * np.array(TOOL_USE), 0.5 * (1 - np.array(TOOL_USE)))
        for _ in range(TRIALS):
            calls = []
            for tool in np.flatnonzero(rng.random(len(habits)) < habits).tolist():
                for turn in range(rng.geometric(0.5)):
                    fails, repeats, omits = rng.random(3) < (failure_rates[tool], 0.01, 0.2)
                    names = ("id",) if omits else ("id", "option")
                    calls += [Call(f"tool_{tool}", turn, names, "", bool(fails))] * (1 + int(repeats))
            sessions.append(Session(f"scenario-{scenario}", calls))
    return sessions


def recorded_agent(archive: str) -> list[Session]:
    with tempfile.TemporaryDirectory() as store:
        run = tracegrade.run(archive, store=store, report=False)
        scenarios = run.sql("select session_id, scenario_id from sessions order by session_id").rows()
        calls = run.sql(
            "select session_id, name, turn_index, json_keys(arguments), arguments::varchar, failed from tool_calls "
            "order by session_id, turn_index, call_index"
        ).rows()
    sessions = {session_id: Session(scenario or "", []) for session_id, scenario in scenarios}
    for session_id, tool, turn, names, arguments, failed in calls:
        sessions[session_id].calls.append(Call(tool, turn, tuple(sorted(names or ())), arguments, bool(failed)))
    return list(sessions.values())


def as_run(name: str, sessions: Sequence[Session], paired: bool) -> Snapshot:
    found: dict[tuple[str, str, str | None], set[int]] = defaultdict(set)
    for place, session in enumerate(sessions):
        seen = set()
        for tool, turn, names, arguments, failed in session.calls:
            found["tool_used", tool, " ".join(names)].add(place)
            if failed:
                found["tool_failed", tool, None].add(place)
            if (tool, turn, arguments) in seen:
                found["tool_repeated", tool, None].add(place)
            seen.add((tool, turn, arguments))
    marks = defaultdict(list)
    for (kind, tool, detail), places in found.items():
        marks[kind].append(Mark(tool, detail, np.array(sorted(places))))
    return snapshot(name, {}, [session.scenario if paired else "" for session in sessions], marks)


def split(sessions: Sequence[Session], rng: np.random.Generator, paired: bool) -> tuple[list[Session], list[Session]]:
    """Half of each scenario's trials to each side if paired, and otherwise half of all the sessions."""
    shuffled = [sessions[place] for place in rng.permutation(len(sessions))]
    dealt = sorted(shuffled, key=lambda session: session.scenario) if paired else shuffled
    return dealt[::2], dealt[1::2]


def causes_of(before: Sequence[Session], after: Sequence[Session], paired: bool) -> tuple[Cause, ...]:
    return compare_snapshots(as_run("baseline", before, paired), as_run("candidate", after, paired), Settings()).causes


def agents(archive: str | None, rng: np.random.Generator, failure_rates: Sequence[float]) -> Iterator[list[Session]]:
    recorded = recorded_agent(archive) if archive else None
    while True:
        yield recorded or simulated_agent(rng, failure_rates)


def ranks(fault: Fault, sessions: Sequence[Session], rng: np.random.Generator, paired: bool) -> Iterator[int | None]:
    """Where the faulty tool is ranked, from 0, with the fault in each of the most called tools in turn."""
    before, after = split(sessions, rng, paired)
    use = Counter(call.tool for session in sessions for call in session.calls)
    for tool, _ in use.most_common(TOOLS_TRIED):
        faulty = [
            Session(name, [new for call in calls for new in (fault(call, rng, luck) if call.tool == tool else [call])])
            for (name, calls), luck in zip(after, rng.random(len(after)).tolist(), strict=True)
        ]
        subjects = [cause.subject for cause in causes_of(before, faulty, paired)]
        yield subjects.index(tool) if tool in subjects else None


def false_alarms(agent: Iterator[list[Session]], rng: np.random.Generator, paired: bool, splits: int) -> float:
    return sum(bool(causes_of(*split(next(agent), rng, paired), paired)) for _ in range(splits)) / splits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("archive", nargs="?", help="an archive of real sessions, in place of the simulated agent")
    parser.add_argument("--splits", type=int, default=50, help="for each fault; twenty times as many with no fault")
    parser.add_argument("--unreliable", action="store_true", help="every simulated tool already fails 4%% of its calls")
    given = parser.parse_args()
    rng = np.random.default_rng(0)
    agent, missed = agents(given.archive, rng, ALL_UNRELIABLE if given.unreliable else ONE_UNRELIABLE), []
    print("| Fault | Paired: first / in the first three | Not paired |\n|---|---|---|")
    for name, (fault, *targets) in FAULTS.items():
        cells = []
        for paired, target in zip((True, False), targets, strict=True):
            found = [rank for _ in range(given.splits) for rank in ranks(fault, next(agent), rng, paired)]
            first, near = (sum(rank in range(top) for rank in found) / len(found) for top in (1, 3))
            missed += [name] * (first < target - margin(target, len(found)))
            cells.append(f"{first:.0%} / {near:.0%}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    rates = [false_alarms(agent, rng, paired, given.splits * 20) for paired in (True, False)]
    missed += ["none"] * (max(rates) > FALSE_ALARMS + margin(FALSE_ALARMS, given.splits * 20))
    print(f"| none: any cause is reported | {rates[0]:.1%} | {rates[1]:.1%} |")
    if missed and not (given.archive or given.unreliable):
        raise SystemExit(f"missed the target for: {', '.join(missed)}")


if __name__ == "__main__":
    main()
