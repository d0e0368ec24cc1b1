"""What differs between two trajectories, system prompts or tool schemas."""

import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from tracegrade.compare import fingerprint
from tracegrade.compare.result import Cause
from tracegrade.report.markup import shareable
from tracegrade.report.text import plural
from tracegrade.store import Database, read_sql

Step = tuple[str, str]  # " ", "-" or "+" with a tool's name or a line; or "…" with a note on what is left out.
CONTEXT = 3
# Matching takes time that grows faster than its input, most of all where items repeat, as tools do.
MOST_TOOLS, MOST_LINES = 199, 2000
LINE_LENGTH = 300


def trajectory_diff(before: Sequence[str], after: Sequence[str]) -> list[Step]:
    return _diff(before, after, MOST_TOOLS, "call")


def text_diff(before: str, after: str) -> list[Step]:
    return _diff(_lines(before), _lines(after), MOST_LINES, "line")


def _diff(old: Sequence[str], new: Sequence[str], most: int, noun: str) -> list[Step]:
    def unchanged(items: Sequence[str]) -> list[Step]:
        steps = [(" ", item) for item in items]
        if (hidden := len(steps) - 2 * CONTEXT) < 2:
            return steps
        return [*steps[:CONTEXT], ("…", f"{plural(hidden, noun)} unchanged"), *steps[-CONTEXT:]]

    start = _shared_length(old, new)
    end = _shared_length(old[start:][::-1], new[start:][::-1])
    gone, come = old[start : len(old) - end], new[start : len(new) - end]
    steps = unchanged(old[:start])
    for tag, first, last, new_first, new_last in SequenceMatcher(a=gone[:most], b=come[:most]).get_opcodes():
        if tag == "equal":
            steps += unchanged(gone[first:last])
        else:
            steps += [("-", item) for item in gone[first:last]] + [("+", item) for item in come[new_first:new_last]]
    if max(len(gone), len(come)) > most:
        return [*steps, ("…", "the rest was not compared")]
    return steps + unchanged(old[len(old) - end :])


def _shared_length(old: Sequence[str], new: Sequence[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new, strict=False)))


def _lines(text: str) -> list[str]:
    """A prompt is often one long line, in which a change would be lost: such a line is taken a sentence at a time."""
    piece = rf".{{1,{LINE_LENGTH}}}?(?:[.!?] |[\u3002]|$)|.{{{LINE_LENGTH}}}"
    lines = shareable(text).splitlines()
    return [part for line in lines for part in (re.findall(piece, line) if len(line) > LINE_LENGTH else [line])]


def definition_diff(cause: Cause, baseline: Database, candidate: Database) -> list[Step]:
    """The changed lines of the prompt or schema that a cause is about; none if either version cannot be found."""
    before = _definition(baseline, cause, cause.baseline_examples, cause.replaces)
    after = _definition(candidate, cause, cause.candidate_examples, cause.subject)
    return [] if before is None or after is None else text_diff(before, after)


def _definition(db: Database, cause: Cause, session_ids: Sequence[str], prompt_hash: str | None) -> str | None:
    if not session_ids:
        return None
    db.set_variables(shown_sessions=list(session_ids[:1]))
    for agent in db.rows(read_sql("report/agent_definitions")):
        if cause.kind == "tool_schema":
            for tool in json.loads(agent["tools"] or "[]"):
                if tool.get("name") == cause.subject:
                    return json.dumps(tool, indent=2, sort_keys=True, ensure_ascii=False)
        elif agent["system_prompt"] and fingerprint(agent["system_prompt"]) == prompt_hash:
            return str(agent["system_prompt"])
    return None
