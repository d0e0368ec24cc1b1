"""What a judge's instructions can name, with AgentCore's names and levels."""

import re
from collections.abc import Callable

from tracegrade.errors import UsageError, suggestion
from tracegrade.evaluators.per_session import transcript
from tracegrade.evaluators.per_session.session import Target
from tracegrade.evaluators.per_session.skills import Skill, available_skills, loaded_skill
from tracegrade.evaluators.per_session.transcript import quoted

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
SKILL_PLACEHOLDERS = {"invoked_skill", "skill_content", "available_skills"}


def _skill(target: Target) -> Skill:
    skill = loaded_skill(target.call)
    assert skill is not None
    return skill


BY_LEVEL: dict[str, dict[str, Callable[[Target], list[str]]]] = {
    "session": {
        "context": transcript.context,
        "available_tools": transcript.available_tools,
        "actual_tool_trajectory": lambda target: [quoted(target.session.trajectory)],
        "assertions": lambda target: [f"Assertion: {quoted(text)}" for text in target.session.assertions],
        "expected_tool_trajectory": lambda target: [quoted(target.session.expected_trajectory)],
    },
    "trace": {
        "context": transcript.context,
        "assistant_turn": lambda target: [transcript.answer_line(target.turn)],
        "expected_response": lambda target: [quoted(target.turn.expected_response)],
    },
    "tool_call": {
        "context": transcript.context,
        "agent": lambda target: transcript.agent_lines(target.call.agent),
        "available_tools": transcript.available_tools,
        "tool_turn": lambda target: transcript.tool_turn(target.call),
        "user_message": lambda target: [quoted(target.turn.user_prompt)],
        "invoked_skill": lambda target: [quoted(_skill(target).name)],
        "skill_content": lambda target: [quoted(_skill(target).content)],
        "available_skills": lambda target: [quoted(available_skills(target.call))],
    },
}
_REFERENCES: dict[str, Callable[[Target], bool]] = {
    "assertions": lambda target: bool(target.session.assertions),
    "expected_tool_trajectory": lambda target: target.session.expected_trajectory is not None,
    "expected_response": lambda target: bool(target.turn.expected_response),
}


def missing_reference(names: frozenset[str], target: Target) -> str | None:
    return next((name for name, is_given in _REFERENCES.items() if name in names and not is_given(target)), None)


def check_placeholders(evaluator: str, instructions: str, level: str) -> None:
    known, used = BY_LEVEL[level], PLACEHOLDER.findall(instructions)
    choices = f"At {level} level there are {', '.join(f'{{{name}}}' for name in known)}."
    if unknown := [name for name in used if name not in known]:
        raise UsageError(f"the evaluator {evaluator} uses {{{unknown[0]}}}.{suggestion(unknown[0], known)} {choices}")
    if not used:
        raise UsageError(f"the evaluator {evaluator} has no placeholder, so its judge would see nothing. {choices}")
