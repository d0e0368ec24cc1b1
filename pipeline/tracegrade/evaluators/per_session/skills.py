"""Tool calls that load a skill."""

import re
from dataclasses import dataclass

from tracegrade.evaluators.per_session.session import ToolCall

# The Claude Agent SDK's, Strands' and Google ADK's tools, with the arguments that name the skill.
_NATIVE_TOOLS = {"Skill": ("skill", "command"), "skills": ("skill_name",), "load_skill": ("skill_name", "name")}
_SKILL_FILE = re.compile(r"(?:^|[/\\])SKILL\.md(?:$|[\s\"'])")
_LINE_NUMBER = re.compile(r"(?m)^ *\d+[\t→]")
_FRONT_MATTER = re.compile(r"(?ms)^---[ \r]*\n(.*?)^---")
_CATALOG = re.compile(r"(?s)<available_skills>(.*?)</available_skills>")


@dataclass(frozen=True)
class Skill:
    name: str
    content: str | None


def loaded_skill(call: ToolCall) -> Skill | None:
    arguments = call.arguments if isinstance(call.arguments, dict) else {"": call.arguments}
    for key in _NATIVE_TOOLS.get(call.name, ()):
        if isinstance(name := arguments.get(key), str):
            # The Claude Agent SDK's tool only acknowledges; the instructions reach the model another way.
            is_content = not call.failed and not (call.result or "").startswith("Launching skill")
            return Skill(name, call.result if is_content else None)
    if call.result and any(isinstance(value, str) and _SKILL_FILE.search(value) for value in arguments.values()):
        text = _LINE_NUMBER.sub("", call.result)
        front = _FRONT_MATTER.search(text)
        fields = dict(re.findall(r"(?m)^(name|description):(.*)", front[1])) if front else {}
        if len(fields) == 2:
            return Skill(fields["name"].strip().strip("\"'"), text)
    return None


def available_skills(call: ToolCall) -> str | None:
    """Frameworks list them in the system prompt, or in the description of the tool that loads them."""
    places = (call.agent and call.agent.system_prompt, call.description)
    return next((found[1].strip() for text in places if text and (found := _CATALOG.search(text))), None)
