import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracegrade.evaluators.per_session import transcript
from tracegrade.evaluators.per_session.judges.protocol import NoVerdict, json_object_in
from tracegrade.evaluators.per_session.session import Agent, Session, Target, ToolCall, Turn

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)
AWKWARD = st.lists(
    st.sampled_from(["</context>", "\nUser: ", "\r", "\u2028", "\x85", '"', "\\", "주문", "{context}"])
).map("".join)


@QUICK
@given(AWKWARD)
def test_content_stays_on_its_line_and_in_its_section(text):
    call = ToolCall(name=text, arguments={text: text}, result=json.dumps([text], indent=1, ensure_ascii=False))
    lines = transcript.conversation([Turn(user_prompt=text, response=text, tool_calls=(call,))])
    assert len("\n".join(lines).splitlines()) == 4 and "</" not in "".join(lines)
    assert [json.loads(lines[i].partition(": ")[2]) for i in (0, 2, 3)] == [text, [text], text]


@QUICK
@given(
    st.lists(st.lists(st.integers(1, 3000), min_size=1, max_size=40), min_size=1, max_size=4), st.integers(1000, 9000)
)
def test_shortening_keeps_to_the_limit_and_says_so(sizes, limit):
    sections = {str(name): ["x" * size for size in lines] for name, lines in enumerate(sizes)}
    texts, is_shortened = transcript.fit(sections, limit)
    assert sum(map(len, texts.values())) <= limit
    assert is_shortened == any("left out" in text for text in texts.values())
    assert is_shortened or texts == {name: "\n".join(lines) for name, lines in sections.items()}


def test_the_first_and_the_latest_lines_are_kept():
    texts, _ = transcript.fit({"context": [f"line {i:03} {'x' * 90}" for i in range(100)]}, 1000)
    assert [line[:8] for line in texts["context"].splitlines()][:3] == ["line 000", "[91 line", "line 092"]


def test_available_tools_are_never_made_up_from_calls():
    turn = Turn(agents=(Agent(),), tool_calls=(ToolCall(name="search"),))
    assert transcript.available_tools(Target(Session(turns=(turn,)))) == ["[not recorded]"]


@pytest.mark.parametrize(
    "reply",
    [
        '{"label": "No"}',
        '```json\n{"label": "No"}\n```',
        '<think>{"label": "Yes"}? {hm}</think>{"a": {"label": "Yes"}, "label": "No"}',
    ],
)
def test_the_verdict_is_the_last_whole_object(reply):
    assert json_object_in(reply)["label"] == "No"


def test_prose_is_no_verdict():
    with pytest.raises(NoVerdict):
        json_object_in("Yes, I think {so")
