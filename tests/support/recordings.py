"""Compare a run with the expected.json files of the recorded frameworks."""

import json
from collections import defaultdict
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROWS = sorted(path.parent for path in FIXTURES.glob("*/*/expected.json"))
LAYOUTS = {"otlp": "otlp.jsonl.gz", "unified": "unified.jsonl.gz", "split": "split"}
TURN_COLUMNS = {
    "user": "user_prompt",
    "response": "response",
    "model_calls": "model_call_count",
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
}


def stored_turns(db):
    """Each turn by trace id, with its tool calls in order."""
    calls = defaultdict(list)
    for call in db.rows("select trace_id, name, arguments, result, failed from tool_calls order by call_index"):
        calls[call["trace_id"]].append(call)
    return {turn["trace_id"]: turn | {"calls": calls[turn["trace_id"]]} for turn in db.rows("select * from turns")}


def expected_turns(row, layout):
    """Each turn of the script, with its place and the fields that this layout does not record."""
    expected = json.loads((row / "expected.json").read_text(encoding="utf-8"))
    for session in expected["sessions"]:
        for index, turn in enumerate(session["turns"]):
            absent = {field for level in (expected, turn) for field in level.get("not_recorded", {}).get(layout, [])}
            place = {"session_id": session["session_id"], "turn_index": index, "scenario": session["scenario"]}
            yield turn | place | {"absent": absent}


def faults(want, got):
    """What differs, as (field, expected, stored). What was not recorded may be unknown, but never wrong."""
    if got is None:
        yield "turn", want["trace_id"], None
        return
    for field, column in (TURN_COLUMNS | {"session_id": "session_id", "turn_index": "turn_index"}).items():
        expected, stored = (value.strip() if isinstance(value, str) else value for value in (want[field], got[column]))
        may_be_unknown = field in want["absent"] or (field.endswith("_tokens") and expected == 0)
        is_undercount = field in want["absent"] and isinstance(stored, int) and stored < expected
        if expected != stored and not (may_be_unknown and stored is None) and not is_undercount:
            yield field, expected, stored
    if got["failed"] != ("model_error" in want):
        yield "failed", "model_error" in want, got["failed"]
    if "tool_calls" not in want["absent"] and not _calls_agree(want, got["calls"]):
        yield "tool_calls", want["tool_calls"], got["calls"]


def _calls_agree(want, calls):
    left = list(calls)
    for expected in want["tool_calls"]:
        choices = left if want.get("unordered") else left[:1]
        found = next((call for call in choices if _is_same_call(expected, call, want["absent"])), None)
        if found is None:
            return False
        left.remove(found)
    return not left


def _is_same_call(expected, call, absent):
    agrees = {
        "name": expected["name"] == call["name"],
        "arguments": expected["arguments"] == json.loads(call["arguments"] or "null"),
        "result_contains": (expected.get("result_contains") or "") in (call["result"] or ""),
        "error": expected["error"] == call["failed"],
    }
    return all(held or f"tool_calls.{field}" in absent for field, held in agrees.items())
