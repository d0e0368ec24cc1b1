"""A session as lines for a judge. Content is one-line JSON, so it cannot forge a speaker or close a section."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate

from tracegrade.evaluators.per_session.session import Agent, Target, ToolCall, Turn

NOT_RECORDED = "[not recorded]"
SHORTEST_LINE = 400
_OTHER_LINE_BREAKS = re.compile(r"[\x85\u2028\u2029]")
_encode = json.JSONEncoder(ensure_ascii=False).encode


def quoted(value: object) -> str:
    if value is None:
        return NOT_RECORDED
    text = _encode(value).replace("</", "<\\/")
    return text if text.isascii() else _OTHER_LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


@lru_cache(maxsize=256)
def _quoted_result(result: str | None) -> str:
    """A result that is JSON already is not wrapped again, which would double its size in backslashes."""
    if result and result[0] in "{[":
        try:
            return quoted(json.loads(result, parse_float=_exact_float))
        except ValueError, RecursionError:
            pass
    return quoted(result)


def _exact_float(text: str) -> float:
    if len(text) > 16:
        raise ValueError("a float would round it")
    return float(text)


def action_line(call: ToolCall) -> str:
    by = {"sub_agent": call.agent.name} if call.agent and not call.agent.is_top else {}
    if call.arguments is None:
        return f"Action: {quoted(by | {'tool': call.name})} [arguments not recorded]"
    return f"Action: {quoted(by | {'tool': call.name, 'arguments': call.arguments})}"


def answer_line(turn: Turn) -> str:
    if turn.crashed:
        return f"Assistant: [the agent crashed without answering]{f' {quoted(turn.error)}' if turn.error else ''}"
    return f"Assistant: {'[the agent gave no answer]' if turn.answered is False else quoted(turn.response)}"


def _call_lines(call: ToolCall) -> list[str]:
    return [action_line(call), f"Tool: {'[the call failed] ' if call.failed else ''}{_quoted_result(call.result)}"]


def _lines_before_answer(turn: Turn) -> list[str]:
    return [f"User: {quoted(turn.user_prompt)}", *(line for call in turn.tool_calls for line in _call_lines(call))]


def conversation(turns: Iterable[Turn]) -> list[str]:
    return [line for turn in turns for line in (*_lines_before_answer(turn), answer_line(turn))]


def context(target: Target) -> list[str]:
    """All that came before the target, and nothing that came after."""
    if target.turn_index is None:
        return conversation(target.session.turns)
    lines = conversation(target.session.turns[: target.turn_index])
    if target.call_index is None:
        return lines + _lines_before_answer(target.turn)
    lines.append(f"User: {quoted(target.turn.user_prompt)}")
    for call in target.turn.tool_calls[: target.call_index]:
        is_running = _was_running(call, target.call)
        lines += [action_line(call), "Tool: [no result yet]"] if is_running else _call_lines(call)
    return lines


def _was_running(earlier: ToolCall, call: ToolCall) -> bool:
    """A call made in parallel, or the one that started the sub-agent."""
    if earlier.step is not None and earlier.step == call.step:
        return True
    return bool(
        earlier.agent != call.agent and earlier.ended_at and call.started_at and earlier.ended_at > call.started_at
    )


@lru_cache(maxsize=64)
def _declarations(agent: Agent) -> list[str]:
    return [f"Tool: {quoted(vars(tool))}" for tool in agent.tools or ()]


def agent_lines(agent: Agent | None) -> list[str]:
    return [f"Name: {quoted(agent and agent.name)}", f"System prompt: {quoted(agent and agent.system_prompt)}"]


def available_tools(target: Target) -> list[str]:
    """The tools that were declared, never a list made up from those that were called."""
    if target.call_index is None:
        agents = [agent for turn in target.turns for agent in turn.agents]
    else:
        agents = [target.call.agent] if target.call.agent else []
    distinct = {id(agent): agent for agent in agents if agent.tools is not None}.values()
    lines = list(dict.fromkeys(line for agent in distinct for line in _declarations(agent)))
    if not distinct:
        return [NOT_RECORDED]
    return lines if all(agent.tools_complete for agent in distinct) else [*lines, "[there may be more]"]


def tool_turn(call: ToolCall) -> list[str]:
    """The call, with its own declaration where its agent's list lacks it."""
    listed = call.agent and any(tool.name == call.name for tool in call.agent.tools or ())
    if listed or (call.description is None and call.parameters is None):
        return [action_line(call)]
    return [
        action_line(call),
        f"Declared as: {quoted({'description': call.description, 'parameters': call.parameters})}",
    ]


def fit(sections: Mapping[str, Sequence[str]], limit: int) -> tuple[dict[str, str], bool]:
    """Each section's text, in `limit` characters together, and whether that took shortening.

    The longest lines of the longest sections lose their middles first. If that is not enough, the lines after a
    section's first go, oldest first.
    """
    share = fair_share([_length(lines) for lines in sections.values()], limit)
    texts = {name: "\n".join(_fit_lines(lines, share)) for name, lines in sections.items()}
    return texts, any(_length(lines) > share for lines in sections.values())


def _length(lines: Sequence[str]) -> int:
    return sum(map(len, lines)) + len(lines)


def fair_share(sizes: Sequence[int], total: int) -> int:
    """The largest size to which the longer ones can be cut so that all fit in `total`."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := total // (len(sizes) - done)):
            return share
        total -= size
    return max(sizes, default=0)


def _fit_lines(lines: Sequence[str], limit: int) -> Sequence[str]:
    if _length(lines) <= limit:
        return lines
    width = max(fair_share([len(line) + 1 for line in lines], limit) - 1, min(SHORTEST_LINE, limit // 3))
    lines = [without_middle(line, width) for line in lines]
    if _length(lines) <= limit:
        return lines
    room = limit - len(lines[0]) - len(f"\n[{len(lines):,} lines left out]\n")
    kept = sum(total <= room for total in accumulate(len(line) + 1 for line in reversed(lines[1:])))
    return [lines[0], f"[{len(lines) - 1 - kept:,} lines left out]", *lines[len(lines) - kept :]]


def without_middle(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    kept = max(width - len(f" [{len(text):,} characters left out] "), 0)
    return f"{text[: kept - kept // 3]} [{len(text) - kept:,} characters left out] {text[len(text) - kept // 3 :]}"
