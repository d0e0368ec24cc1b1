"""From a regression to the sessions behind it, with the Python API and Polars.

    python examples/explore.py [BEFORE AFTER]

It works in a store of its own, and leaves nothing behind.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import tracegrade

SAMPLE = Path(__file__).resolve().parent.parent / "sample_data"


def share_of_sessions_by_tool(result: tracegrade.RunResult, column: str) -> pl.DataFrame:
    return result.tool_calls.group_by("name").agg(
        (pl.col("session_id").n_unique() / result.session_count).alias(column)
    )


def explore(earlier: str | Path, later: str | Path, store: str) -> None:
    before = tracegrade.run(earlier, name="before", store=store, report=False)
    after = tracegrade.run(later, name="after", store=store, report=False)

    comparison = tracegrade.compare(before, after, store=store, report=False)
    print(f"Verdict: {comparison.verdict}")
    for cause in comparison.causes[:3]:
        print(f"Likely cause: {cause.description}")

    print("\nThe share of sessions that use each tool:")
    print(
        share_of_sessions_by_tool(before, "before")
        .join(share_of_sessions_by_tool(after, "after"), on="name", how="full", coalesce=True)
        .fill_null(0)
        .sort(pl.col("after") - pl.col("before"), "name")
    )

    for cause in comparison.causes[:1]:
        for run, examples in (("before", cause.baseline_examples), ("after", cause.candidate_examples)):
            for session_id in examples[:1]:
                session = tracegrade.show(session_id, run=run, store=store)
                print(f"\nA session from {run}, which called {session.tool_calls['name'].to_list()}:")
                print(session.turns.select("user_prompt", "response"))


if __name__ == "__main__":
    earlier, later = sys.argv[1:] or (SAMPLE / "before", SAMPLE / "after")
    with TemporaryDirectory() as folder, pl.Config(fmt_str_lengths=100):
        explore(earlier, later, folder)
