"""Gate a build on stored traces, with pytest: `pytest examples/test_stored_traces.py`.

Point TRACES at the traces that your agent's tests wrote. With JUDGE set, as in JUDGE=openai:gpt-5-mini, a model judges
them too. Keep the store between builds, and an unchanged trace is never paid for again.
"""

import json
import os
from pathlib import Path

import pytest

import tracegrade

TRACES = os.environ.get("TRACES") or Path(__file__).parents[1] / "sample_data" / "before"
JUDGE = os.environ.get("JUDGE")
MINIMUMS = {"Check.TurnAnswered": 0.9, "Builtin.TrajectoryInOrderMatch": 0.8}
if JUDGE:
    MINIMUMS |= {"Builtin.GoalSuccessRate": 0.8, "Builtin.Correctness": 0.8}


@pytest.fixture(scope="module")
def result():
    return tracegrade.run(TRACES, judge=JUDGE, minimums=MINIMUMS, report=False)


def test_the_whole_archive_was_read_and_scored(result):
    assert not result.no_verdict


@pytest.mark.parametrize("evaluator", MINIMUMS)
def test_the_mean_reaches_its_minimum(result, evaluator):
    """Too few scores are `no_verdict`, so a broken judge fails here without being mistaken for a bad agent."""
    assert {each.status for each in result.minimums if each.evaluator == evaluator} == {"met"}


def test_a_known_session_still_looks_up_the_order(result):
    """One session on demand, in the shape of AgentCore's Evaluate API."""
    session_id = result.sql("select min(session_id) from tool_calls where name = 'get_order'").item()
    records = result.sql("select session_id, record from records").filter(session_id=session_id)["record"]
    response = tracegrade.evaluate(
        evaluatorId="Builtin.TrajectoryAnyOrderMatch",
        evaluationInput={"sessionSpans": [json.loads(record) for record in records]},
        evaluationReferenceInputs=[
            {"context": {"spanContext": {"sessionId": session_id}}, "expectedTrajectory": {"toolNames": ["get_order"]}}
        ],
    )
    assert [each["value"] for each in response["evaluationResults"]] == [1]
