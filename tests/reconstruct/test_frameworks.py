"""Real frameworks driven by a scripted model: the script says what each turn must be."""

import json

import pytest

from support.recordings import LAYOUTS, ROWS, expected_turns, faults, stored_turns


@pytest.fixture(scope="module", params=LAYOUTS)
def layout(request):
    return request.param


@pytest.fixture(scope="module")
def db(load_run, layout):
    with load_run(*(row / LAYOUTS[layout] for row in ROWS)).connect() as db:
        yield db


@pytest.fixture(scope="module")
def turns(db):
    return stored_turns(db)


def test_spans_without_their_event_records_are_never_unanswered(load_run):
    db = load_run(*(row / "split" / "spans.jsonl.gz" for row in ROWS)).connect()
    assert db.value("select count(*) from turns where user_prompt is null") > 100
    assert db.rows("select distinct framework from turns where not answered and not failed") == []


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_every_turn_is_as_scripted(row, layout, turns):
    found = []
    for want in expected_turns(row, layout):
        found += [(want["scenario"], *fault) for fault in faults(want, turns.get(want["trace_id"]))]
    assert found == []


def test_nothing_else_is_a_turn(layout, turns):
    assert turns.keys() == {turn["trace_id"] for row in ROWS for turn in expected_turns(row, layout)}


def test_only_a_turn_whose_calls_were_not_recorded_gives_an_alarming_finding(db, layout):
    (cut,) = (turn for row in ROWS for turn in expected_turns(row, layout) if "tool_calls" in turn["absent"])
    found = db.rows("select kind, count, example from findings where severity <> 'info'")
    assert found == [{"kind": "tool_calls_unknown", "count": 1, "example": f"trace {cut['trace_id']}"}]


def test_no_scripted_call_is_taken_for_undeclared_or_malformed(db):
    assert db.rows("select name, trace_id from tool_calls where not declared or arguments_malformed") == []


def test_only_calls_requested_together_share_a_step(db, layout):
    # These agents read their calls from the model's text, and make them one after another.
    rows = [row for row in ROWS if not row.name.startswith(("smolagents-code", "dspy"))]
    scripted = [turn for row in rows for turn in expected_turns(row, layout)]
    shared = {
        row["trace_id"]
        for row in db.rows("select trace_id from tool_calls group by trace_id, step having count(*) > 1")
    }
    assert shared == {turn["trace_id"] for turn in scripted if turn.get("unordered")}


def test_each_call_has_its_own_agents_prompt_and_tools(db):
    rows = db.rows("""
        select distinct name, system_prompt, tools, is_top
        from tool_calls join agents using (trace_id, agent_id) join turns using (trace_id)
        where framework = 'strands' and name in ('ask_refund_specialist', 'issue_refund')
    """)
    assert {row["name"] for row in rows} == {"ask_refund_specialist", "issue_refund"}
    for row in rows:
        is_sub_agent = row["name"] == "issue_refund"
        assert row["is_top"] != is_sub_agent
        assert ("order-support agent" in row["system_prompt"]) != is_sub_agent
        assert ("ask_refund_specialist" in [tool["name"] for tool in json.loads(row["tools"])]) != is_sub_agent


def test_messages_hold_each_turns_prompt_and_answer(db):
    lacking = db.rows("""
        with said as (
            select trace_id, list(content) filter (direction = 'input' and role = 'user') as prompts,
                list(content) filter (direction = 'output' and role = 'assistant') as answers
            from messages group by trace_id
        )
        select framework, trace_id from turns left join said using (trace_id)
        where model_call_count > 0 and user_prompt is not null and (
            -- DSPy's requests are reprs.
            not coalesce(contains(array_to_string(prompts, ' '), trim(user_prompt)), framework = 'dspy')
            or (response_source = 'model' and not contains(array_to_string(answers, ' '), response))
        )
    """)
    assert lacking == []
