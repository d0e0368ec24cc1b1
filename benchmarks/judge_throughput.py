"""Does tracegrade keep a judge busy? 2,000 calls of 200 ms at a concurrency of 32 take 12.5 s at best.

    python benchmarks/judge_throughput.py [openai|bedrock]

It times the whole `tracegrade run` command on a stored run, start-up and report included, against a judge on loopback.
It exits 1 if that takes over 1.25 times the ideal.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import judge_server
from support.judging import numbered_sessions
from support.telemetry import write_archive

CALLS, SECONDS_A_CALL, CONCURRENCY, TARGET = 2000, 0.2, 32, 1.25


def timed_run(folder: Path, environment: dict[str, str], *arguments: str) -> tuple[float, float]:
    """Wall and CPU seconds."""

    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = [str(Path(sys.executable).with_name("tracegrade")), "run", *arguments]
    started, used = time.perf_counter(), cpu()
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started, cpu() - used


def main(back_end: str = "openai") -> int:
    with TemporaryDirectory() as temporary, judge_server.JudgeServer(SECONDS_A_CALL) as server:
        folder, arrivals = Path(temporary), []
        server.answer = lambda request: arrivals.append(time.perf_counter())
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("AWS", "TRACEGRADE"))}
        environment |= {"OPENAI_BASE_URL": f"{server.url}/v1", "AWS_ENDPOINT_URL": server.url}
        environment |= dict.fromkeys(["OPENAI_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "benchmark")
        environment |= {"AWS_DEFAULT_REGION": "us-east-1"}
        (folder / "tracegrade.toml").write_text(f"[judge]\nconcurrency = {CONCURRENCY}\n")
        write_archive(folder / "export", numbered_sessions(CALLS // 2, turns=2))
        timed_run(folder, environment, "export", "--name", "loaded")
        judging = ("loaded", "--judge", f"{back_end}:judge", "--evaluator", "Helpfulness")
        wall, cpu = timed_run(folder, environment, *judging)
        again, _ = timed_run(folder, environment, *judging)
    assert len(server.requests) == CALLS, f"{len(server.requests)} calls were made"
    ideal, calling = CALLS * SECONDS_A_CALL / CONCURRENCY, max(arrivals) - min(arrivals) + SECONDS_A_CALL
    print(f"first call to last reply: {calling:.1f} s, {calling / ideal:.2f} times the ideal {ideal} s")
    print(f"whole command:            {wall:.1f} s, {wall / ideal:.2f} times the ideal ({cpu:.1f} s of CPU)")
    print(f"again, from the cache:    {again:.1f} s, no calls")
    return int(wall > TARGET * ideal)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
