"""Time a command as a user runs it: a new process, start-up included."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

TRACEGRADE = str(Path(sys.executable).with_name("tracegrade"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.cpu_seconds:7.2f} CPU s {self.peak_mib:6.0f} MiB"


def timed(folder: Path, *command: object, exits: tuple[int, ...] = (0,)) -> Cost:
    """Through a small process in between, since a child's peak memory starts at its parent's."""
    launched = [sys.executable, __file__, *map(str, command)]
    done = subprocess.run(launched, cwd=folder, capture_output=True, text=True)
    if done.returncode not in exits:
        raise SystemExit(f"{command} exited {done.returncode}: {done.stderr[-2000:]}")
    return Cost(*json.loads(done.stdout))


def command(folder: Path, *arguments: object, exits: tuple[int, ...] = (0,)) -> Cost:
    return timed(folder, TRACEGRADE, *arguments, exits=exits)


def python(folder: Path, code: str) -> Cost:
    return timed(folder, sys.executable, "-c", f"import tracegrade; {code}")


def answer(folder: Path, query: str) -> dict[str, object]:
    (row,) = json.loads(subprocess.check_output([TRACEGRADE, "sql", query, "--format", "json"], cwd=folder))
    return dict(row)


def require_totals(folder: Path, totals: Mapping[str, int]) -> None:
    """A time counts only if the latest run is right."""
    wanted = {table: totals[table] for table in ("sessions", "turns", "tool_calls")}
    stored = answer(folder, "select " + ", ".join(f"(select count(*) from latest.{t}) as {t}" for t in wanted))
    if stored != wanted:
        raise SystemExit(f"wrong totals: stored {stored}, true {wanted}")


if __name__ == "__main__":
    started = time.perf_counter()
    code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024]))
    sys.exit(code)
