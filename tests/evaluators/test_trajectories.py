import json
import random
from itertools import chain, permutations, product

import pytest

from support.recordings import ROWS
from support.scoring import rows, score
from support.telemetry import Session, Tool, Turn, records, write_records
from tracegrade.api.references import references
from tracegrade.api.run import run
from tracegrade.store import Store, read_sql


def matches(cases, folder):
    """Exact, in-order and any-order for each (expected, steps), straight from the SQL."""
    calls = [
        {"session_id": str(case), "turn_index": step // 11, "step": step % 11, "name": name}
        for case, (_, steps) in enumerate(cases)
        for step, names in enumerate(steps)
        for name in names
    ]
    random.Random(0).shuffle(calls)
    with Store(folder).drafting("cases") as draft:
        db = draft.db
        db.insert("sessions", [{"session_id": str(case), "turn_count": 1} for case in range(len(cases))])
        db.insert(
            "session_references", [{"session_id": str(n), "expected_trajectory": c[0]} for n, c in enumerate(cases)]
        )
        shape = '[{"session_id": "varchar", "turn_index": "integer", "step": "integer", "name": "varchar"}]'
        db.execute(
            f"create temp table checked_calls as select unnest(from_json(?, '{shape}'), max_depth := 2)",
            [json.dumps(calls)],
        )
        db.execute("create temp table checked_turns (session_id varchar, lost_calls boolean)")
        db.execute(read_sql("scoring/trajectory_matches"))
        query = "select exact_order, in_order, any_order from trajectory_matches order by session_id::integer"
        return db.execute(query).fetchall()


def oracle(expected, steps):
    """Try every order that the parallel steps allow."""
    orders = [list(chain(*order)) for order in product(*(set(permutations(step)) for step in steps))]

    def holds_in_order(actual):
        remaining = iter(actual)
        return all(name in remaining for name in expected)

    any_order = all(expected.count(name) <= orders[0].count(name) for name in expected)
    return expected in orders, any(map(holds_in_order, orders)), any_order


def random_case(rng, names):
    steps = [rng.choices(names, k=rng.choice([1, 1, 2, 3, 4])) for _ in range(rng.randrange(5))]
    expected = [name or "a" for step in steps for name in rng.sample(step, len(step))]
    if rng.random() < 0.7:
        expected = [name for name in expected if rng.random() < 0.7]
    for _ in range(rng.randrange(3)):
        moved = expected.pop(rng.randrange(len(expected))) if expected and rng.random() < 0.7 else rng.choice("abc")
        expected.insert(rng.randint(0, len(expected)), moved)
    return expected, steps


def test_all_three_matches_agree_with_brute_force(tmp_path):
    rng = random.Random(1)
    cases = [random_case(rng, "abc") for _ in range(5000)]
    truths = [oracle(*case) for case in cases]
    assert min(truths.count(outcome) for outcome in set(truths)) > 300
    assert len(set(truths)) == 4
    assert matches(cases, tmp_path) == truths


def test_an_unnamed_call_leaves_only_an_empty_reference_decided(tmp_path):
    cases = [(expected, [["a"], [None]]) for expected in (["a"], ["a", "b"], ["x", "y", "z"], [])]
    assert matches(cases, tmp_path) == [(None, None, None)] * 3 + [(None, True, True)]


def test_long_and_wide_sessions(tmp_path):
    names = [f"tool_{n % 7}" for n in range(3000)]
    cases = [(names, [[name] for name in names]), (names[::-1], [names]), (names[::-1], [names[:1500], names[1500:]])]
    assert matches(cases, tmp_path) == [(True, True, True), (True, True, True), (False, False, True)]


A, B, X = Tool("a"), Tool("b"), Tool("x")
CASES = {
    "same": (["a", "b"], [[A], [B]], (1, 1, 1)),
    "extra": (["a", "b"], [[A, X, B]], (0, 1, 1)),
    "swapped": (["a", "b"], [[B, A]], (0, 0, 1)),
    "parallel": (["a", "b"], [[[B, A]]], (1, 1, 1)),
    "swapped-across-turns": (["a", "b"], [[B], [A]], (0, 0, 1)),
    "repeat-missing": (["a", "a"], [[A, B]], (0, 0, 0)),
    "failed-call": (["a"], [[Tool("a", failed=True)]], (1, 1, 1)),
    "nothing-wanted-or-called": ([], [[]], (1, 1, 1)),
    "nothing-wanted": ([], [[A]], (0, 1, 1)),
    "nothing-called": (["a"], [[]], (0, 0, 0)),
    "no-reference": (None, [[A]], (None, None, None)),
}
VERDICTS = """
    select session_id, list(value order by list_position(['E', 'I', 'A'], evaluator[19]))
    from scores where evaluator like 'Builtin.Trajectory%' group by session_id
"""


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    sessions = [Session([Turn(tools=tools) for tools in turns], id=name) for name, (_, turns, _) in CASES.items()]
    expected = [{"session_id": name, "expected_trajectory": case[0]} for name, case in CASES.items()]
    return score(tmp_path_factory.mktemp("trajectories"), sessions, expected)


def test_matches_of_an_archive(stored):
    assert dict(rows(stored, VERDICTS)) == {name: list(case[2]) for name, case in CASES.items()}


def test_no_reference_is_skipped_without_lowering_coverage(stored):
    query = "select distinct scored, skipped, coverage from summary where evaluator like 'Builtin.%'"
    assert rows(stored, query) == [(len(CASES) - 1, 1, 1.0)]


def test_the_explanation_shows_expected_against_actual(stored):
    found = dict(rows(stored, "select session_id, explanation from scores where evaluator like '%InOrder%'"))
    assert found["repeat-missing"] == "Expected: a, a. Actual: a, b. Missing: a."
    assert found["parallel"] == "Expected: a, b. Actual: (a, b)."
    assert found["nothing-wanted"] == "Expected: none. Actual: a."


def test_calls_that_may_have_been_lost_are_neither_a_pass_nor_a_failure(tmp_path):
    scope = "openinference.instrumentation.openai_agents"  # A framework that always writes an agent span.
    steps = {"whole": [A, X], "cut-after-b": [A, B], "cut-after-x": [A, X], "cut-loop": [A, A, A]}
    recorded = []
    for name, tools in steps.items():
        spans = list(records([Session([Turn(name, tools=tools)], id=name, scope=scope)]))
        recorded += spans if name == "whole" else spans[:-2]
    write_records(tmp_path / "spans.jsonl", recorded)
    expected = [{"session_id": name, "expected_trajectory": ["a", "b"]} for name in steps]
    (tmp_path / "references.json").write_text(json.dumps(expected))
    stored = run(tmp_path / "spans.jsonl", references=tmp_path / "references.json", report=False).run
    assert dict(rows(stored, VERDICTS)) == {name: [0 if name == "whole" else None] * 3 for name in steps}
    assert rows(stored, "select distinct mean, coverage from summary where evaluator like 'Builtin.%'") == [(0, 0.25)]
    checks = "select evaluator, session_id, value from scores where evaluator in ('Check.NoLoop', 'Check.ToolCalls')"
    assert set(rows(stored, f"{checks} and value is not null")) == {
        ("Check.NoLoop", "whole", 1),
        ("Check.NoLoop", "cut-loop", 0),
        ("Check.ToolCalls", "whole", 2),
    }
    assert [each["expected_trajectory"] for each in references()["scenarios"]] == [["a", "x"]]


def test_event_records_alone_are_scored_only_if_they_name_their_calls():
    folders = {row.name: row / "split" for row in ROWS}
    scored = {}
    for name in ("strands__default", "smolagents__openinference"):
        files = [path for path in folders[name].iterdir() if path.name != "spans.jsonl.gz"]
        scores = run(*files, report=False).scores.filter(evaluator="Check.ToolCalls")
        scored[name] = scores["value"].count() / len(scores)
    assert scored["strands__default"] > 0.8 and scored["smolagents__openinference"] == 0
