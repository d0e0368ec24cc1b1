"""Time awkward inputs at a quarter of their size and at full size. Nothing may grow faster than its input.

python benchmarks/shapes.py [--only long_session,wide_trace] [--scale 0.25] [--seed 1]
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import timedelta
from itertools import batched
from pathlib import Path

from replays import replays, write_export
from timing import Cost, command, require_totals

import tracegrade
from support.containers import firehose
from support.telemetry import START, Session, Tool, Turn, write_archive

Measured = tuple[float, Cost]  # The input's size in any unit, and what it cost.


def _run(folder: Path, totals: Counter[str], *options: str) -> Cost:
    cost = command(folder, "run", "archive", *options)
    require_totals(folder, totals)
    return cost


def _export(folder: Path, sessions: int, seed: int, *, shuffled: bool = False, **options: int) -> Measured:
    totals = Counter[str]()
    write_export(folder / "archive", replays(range(sessions), sessions, seed, totals, shuffled=shuffled), **options)
    return totals["bytes"], _run(folder, totals)


def _scripted(folder: Path, sessions: Iterable[Session], *options: str) -> Measured:
    sessions = list(sessions)
    turns = [turn for session in sessions for turn in session.turns]
    totals = Counter(sessions=len(sessions), turns=len(turns), tool_calls=sum(len(turn.tools) for turn in turns))
    size = (write_archive(folder / "archive", sessions) / "spans.jsonl").stat().st_size
    return size, _run(folder, totals, *options)


def tiny_objects(folder: Path, share: float, seed: int) -> Measured:
    """20,000 Firehose objects of about four records."""
    objects, totals = int(20_000 * share), Counter[str]()
    records = replays(range(objects // 6), objects // 6, seed, totals)
    (folder / "archive").mkdir()
    for number, some in enumerate(batched(records, 4, strict=False)):
        (folder / "archive" / str(number)).write_bytes(firehose(some))
    return totals["bytes"], _run(folder, totals)


def huge_file(folder: Path, share: float, seed: int) -> Measured:
    """One file of 2 GB of spans, and one of their event records."""
    return _export(folder, int(34_000 * share), seed, file_bytes=2**62)


def no_order(folder: Path, share: float, seed: int) -> Measured:
    """4 GB in which every file holds sessions from all over the day."""
    return _export(folder, int(50_000 * share), seed, shuffled=True)


def long_session(folder: Path, share: float, seed: int) -> Measured:
    """2,000 turns, each model call repeating the whole history."""
    turns = [Turn(f"Question {seed}.{number}", f"Answer {number}") for number in range(int(2000 * share**0.5))]
    return _scripted(folder, [Session(turns)])


def wide_trace(folder: Path, share: float, seed: int) -> Measured:
    """One turn of 20,000 spans: 100 steps of 200 parallel calls."""
    steps = [[Tool("look_up", {"id": [seed, step, call]}) for call in range(200)] for step in range(int(100 * share))]
    size = (write_archive(folder / "archive", [Session([Turn(tools=steps)])]) / "spans.jsonl").stat().st_size
    return size, _run(folder, Counter(sessions=1, turns=1, tool_calls=200 * len(steps)))


def large_results(folder: Path, share: float, seed: int) -> Measured:
    """1,000 tool results of 1 MB, each repeated in the next model input."""
    rng = random.Random(seed)
    results = (rng.randbytes(500_000).hex() for _ in range(int(1000 * share)))
    return _scripted(folder, (Session([Turn(tools=[Tool("fetch", {}, result)])]) for result in results))


def many_references(folder: Path, share: float, seed: int) -> Measured:
    """100,000 references, each with its session."""
    names = [f"case{seed}x{number}" for number in range(int(100_000 * share))]
    cases = [{"scenario_id": name, "turns": [{"input": name}], "expected_trajectory": ["find"]} for name in names]
    (folder / "cases.json").write_text(json.dumps({"scenarios": cases}))
    sessions = (Session([Turn(name, tools=[Tool("find")])], scenario=name) for name in names)
    return _scripted(folder, sessions, "--references", "cases.json")


def many_runs(folder: Path, share: float, seed: int) -> Measured:
    """A query over a store of 365 nights."""
    nights = int(365 * share)
    for night in range(nights):
        sessions = [Session([Turn(tools=[Tool("find")])], start=START + timedelta(days=night)) for _ in range(20)]
        archive = write_archive(folder / str(night), sessions, seed=f"{seed}/{night}")
        tracegrade.run(archive, series="nightly", store=folder / ".tracegrade", report=False)
    print(f"  the next night, with its report: {command(folder, 'run', '0', '--series', 'nightly')}")
    return nights, command(folder, "sql", "select run, count(*) from tool_calls group by run")


SHAPES: list[Callable[[Path, float, int], Measured]] = [
    *(tiny_objects, huge_file, no_order, long_session, wide_trace, large_results, many_references, many_runs)
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="comma-separated parts of shapes' names")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    for shape in SHAPES:
        if any(part in shape.__name__ for part in args.only.split(",")):
            print(f"{shape.__name__}: {shape.__doc__}")
            measured = []
            for share in (args.scale / 4, args.scale):
                with tempfile.TemporaryDirectory() as folder:
                    measured.append(shape(Path(folder), share, args.seed))
                print(f"  size {measured[-1][0]:15,} {measured[-1][1]}", flush=True)
            (small, small_cost), (large, large_cost) = measured
            print(f"  {large / small:.1f}x the input took {large_cost.seconds / small_cost.seconds:.1f}x the time")


if __name__ == "__main__":
    main()
