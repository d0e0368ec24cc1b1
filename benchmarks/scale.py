"""Time a first run, a repeat and an increment, then each local command and its Python function, at several sizes.

python benchmarks/scale.py [--sessions 100 10000 100000] [--seed 1]
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from replays import replays, write_export
from timing import Cost, answer, command, python, require_totals

SMALL_QUERY = "select name, count(*) from latest.tool_calls group by name"


def measure(folder: Path, sessions: int, seed: int) -> Iterator[tuple[str, Cost]]:
    totals = Counter[str]()
    write_export(folder / "export", replays(range(sessions), sessions, seed, totals))
    yield f"run, {totals['bytes'] / 1e6:,.0f} MB", command(folder, "run", "export", "--name", "first")
    require_totals(folder, totals)
    yield "run, the same again", command(folder, "run", "export", "--name", "again")
    yield "  tracegrade.run, the same again", python(folder, "tracegrade.run('export')")
    write_export(folder / "export", replays(range(sessions, sessions * 21 // 20), sessions, seed, totals), task="more")
    yield "run, 5% more", command(folder, "run", "export", "--name", "more")
    require_totals(folder, totals)
    session = answer(folder, "select max(session_id) as id from latest.sessions")["id"]
    for arguments, code in [
        (["compare", "first", "more"], "compare('first', 'more')"),
        (["doctor", "export"], "doctor('export')"),
        (["show", session], f"show({session!r})"),
        (["sql", SMALL_QUERY], f"sql({SMALL_QUERY!r})"),
        (["references", "first", "--out", "references.json"], "references('first')"),
        (["runs"], "runs()"),
    ]:
        yield str(arguments[0]), command(folder, *arguments, exits=(0, 1, 3) if arguments[0] == "compare" else (0,))
        yield f"  tracegrade.{arguments[0]}", python(folder, f"tracegrade.{code}")
    for table in ("spans", "messages"):
        query = f"select * from latest.{table} where session_id = '{session}'"
        yield f"sql, one session's {table}", command(folder, "sql", query)
    yield "run, a stored run", command(folder, "run", "first")
    yield "prune", command(folder, "prune", "more")
    yield "--help", command(folder, "--help")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sessions", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    for sessions in args.sessions:
        print(f"{sessions:,} sessions")
        with tempfile.TemporaryDirectory() as folder:
            first = None
            for what, cost in measure(Path(folder), sessions, args.seed):
                first = first or cost
                print(f"  {what:34} {cost} {cost.seconds / first.seconds:5.0%} of the first run", flush=True)


if __name__ == "__main__":
    main()
