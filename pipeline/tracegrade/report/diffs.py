"""What differs between two trajectories, system prompts or tool schemas."""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher, unified_diff
from itertools import islice

from tracegrade.compare import fingerprint
from tracegrade.compare.result import Cause
from tracegrade.report.markup import shareable
from tracegrade.store import Database, read_sql

Step = tuple[str, str]  # " ", "-" or "+", and a tool's name or a line.
# Finding differences takes quadratic time, so it is given only this many tools or lines of each side.
MOST_COMPARED = 2000


def trajectory_diff(before: Sequence[str], after: Sequence[str]) -> list[Step]:
    before, after = before[:MOST_COMPARED], after[:MOST_COMPARED]
    steps = []
    for tag, start, end, new_start, new_end in SequenceMatcher(a=before, b=after).get_opcodes():
        steps += [(" " if tag == "equal" else "-", tool) for tool in before[start:end]]
        steps += [("+", tool) for tool in after[new_start:new_end] if tag != "equal"]
    return steps


def definition_diff(cause: Cause, baseline: Database, candidate: Database) -> list[Step]:
    """The changed lines of the prompt or schema that a cause is about; none if either version cannot be found."""
    before = _definition(baseline, cause, cause.baseline_examples, cause.replaces)
    after = _definition(candidate, cause, cause.candidate_examples, cause.subject)
    if before is None or after is None:
        return []
    old, new = _without_shared_ends(shareable(before).splitlines(), shareable(after).splitlines())
    lines = islice(unified_diff(old[:MOST_COMPARED], new[:MOST_COMPARED], n=2, lineterm=""), 3, None)
    return [(" ", "…") if line[0] == "@" else (line[0], line[1:]) for line in lines]


def _without_shared_ends(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    first = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    return old[max(first - 2, 0) :], new[max(first - 2, 0) :]


def _definition(db: Database, cause: Cause, session_ids: Sequence[str], prompt_hash: str | None) -> str | None:
    db.set_variables(shown_sessions=list(session_ids[:1]))
    for agent in db.rows(read_sql("report/agent_definitions")) if session_ids else ():
        if cause.kind == "tool_schema":
            for tool in json.loads(agent["tools"] or "[]"):
                if tool.get("name") == cause.subject:
                    return json.dumps(tool, indent=2, sort_keys=True, ensure_ascii=False)
        elif agent["system_prompt"] and fingerprint(agent["system_prompt"]) == prompt_hash:
            return str(agent["system_prompt"])
    return None
