"""Every recorded framework again, with other words in the mouths of its user and its model."""

import gzip
import json

import pytest

from support.mangling import reworded
from support.recordings import ROWS, expected_turns, stored_turns
from support.spans import hex_id
from support.telemetry import write_records

# A prompt and an answer. Empty ones must not be filled from the turns before.
EXCHANGES = {
    "lists": ('["red", "blue"]', '[{"text": "pink"}]'),
    "fields": ('{"query": "q", "input": "i"}', '{"answer": "Yes", "confidence": 0.9}'),
    "quoted": ('"Hello"', '"Goodbye"'),
    "brackets": ("[URGENT] {name} is unset", "{'a': 1} [sic]"),
    "code": ("Order(id=7) is what I get. Why?", "Order(id=8)"),
    "no-prompt": ("", "Pardon?"),
    "no-answer": ("Well?", ""),
}
# With no model span to bear it out, a repr on an agent span is taken for a dump.
UNSAID = {("claude-agent-sdk__openinference", "code")}


def second_turn(row):
    turn = next(t for t in expected_turns(row, "unified") if (t["scenario"], t["turn_index"]) == ("history", 1))
    lines = gzip.decompress((row / "unified.jsonl.gz").read_bytes()).decode().split("\n")
    return turn, [json.loads(line) for line in lines if turn["trace_id"] in line]


@pytest.fixture(scope="module")
def turns(load_run, tmp_path_factory):
    records = [
        reworded(reworded(record, turn["user"], prompt), turn["response"], answer)
        | {"traceId": hex_id(row.name + name, 32)}
        for row in ROWS
        for turn, originals in [second_turn(row)]
        for name, (prompt, answer) in EXCHANGES.items()
        for record in originals
    ]
    return stored_turns(load_run(write_records(tmp_path_factory.mktemp("reworded") / "spans.jsonl", records)).connect())


@pytest.mark.parametrize("name", EXCHANGES)
def test_what_was_said_is_kept_as_it_was_said(name, turns):
    expected = tuple(text or None for text in EXCHANGES[name])
    for row in ROWS:
        turn = turns[hex_id(row.name + name, 32)]
        said = tuple(text and text.strip() for text in (turn["user_prompt"], turn["response"]))
        assert said == ((None, None) if (row.name, name) in UNSAID else expected), row.name
        assert bool(turn["answered"]) == (said[1] is not None), row.name
