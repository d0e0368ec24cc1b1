"""Things that a session did or had, each a possible cause."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import orjson

from tracegrade.compare.matching import Sessions
from tracegrade.compare.result import CauseKind
from tracegrade.compare.snapshot import Flags, Mark, Places, renumbered

AGENT = "agent"
FEWEST_SESSIONS = 5


@dataclass(frozen=True, eq=False)
class Feature:
    """`has` is known only for the sessions in `among`. `rivals` are the other models, prompts or schemas.

    `callers` are the sessions that call the tool, where the feature is something that happens in a call.
    """

    kind: CauseKind
    subject: str
    has: Flags
    among: Flags
    detail: str | None = None
    rivals: dict[str, Places] | None = None
    callers: Flags | None = None


def features_of(sessions: Sessions) -> Iterator[Feature]:
    """One at a time, because each is as long as the two runs."""
    reader = _Reader(sessions)
    yield from reader.behaviour()
    yield from reader.setup()


class _Reader:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        # A session known only from evaluation results has not stopped calling tools.
        self._traced = sessions.column(lambda run: run.turns) > 0
        self._rows = [np.full(len(run), -1) for run in sessions.runs]
        for rows, places, first in zip(self._rows, sessions.places, (0, len(sessions.places[0])), strict=True):
            rows[places] = first + np.arange(len(places))

    def behaviour(self) -> Iterator[Feature]:
        kinds: dict[CauseKind, CauseKind] = {
            "tool_used": "no_tool_called",
            "tool_failed": "any_failed",
            "tool_repeated": "any_repeated",
        }
        used = self._by_subject("tool_used")
        # Calls that the archive may lack leave this metric unscored, and must not pass for calls not made.
        counted = self._traced & ~self._sessions.has("unscored", "Check.ToolCalls")
        for kind, agent_wide in kinds.items():
            tools = used if kind == "tool_used" else self._by_subject(kind)
            for tool, rows in tools.items():
                callers = None if kind == "tool_used" else self._flags([used.get(tool, rows)])
                yield Feature(kind, tool, self._flags([rows]), counted, callers=callers)
            any_tool = self._flags(list(tools.values()))
            yield Feature(agent_wide, AGENT, ~any_tool if kind == "tool_used" else any_tool, counted)
        unanswered = self._flags(list(self._by_subject("turn_unanswered").values()))
        yield Feature("turn_unanswered", AGENT, unanswered, self._traced)
        yield from self._missing_arguments()

    def _missing_arguments(self) -> Iterator[Feature]:
        """Among a tool's callers alone, so that a tool called less often does not seem to have lost its arguments."""
        calls: dict[str, list[tuple[set[str], Places]]] = defaultdict(list)
        for mark in self._marks("tool_used"):
            if mark.detail is not None:
                calls[mark.subject].append((set(mark.detail.split()), mark.places))
        for tool, shapes in sorted(calls.items()):
            callers = self._flags([rows for _, rows in shapes])
            uses: dict[str, int] = defaultdict(int)
            for names, rows in shapes:
                for name in names:
                    uses[name] += len(rows)
            for name in sorted(name for name, count in uses.items() if count >= FEWEST_SESSIONS):
                lacking = self._flags([rows for names, rows in shapes if name not in names])
                yield Feature("argument_missing", tool, lacking, callers, detail=name)

    def setup(self) -> Iterator[Feature]:
        """Among the sessions that record such things, so that new telemetry does not seem a new agent."""
        kinds: tuple[CauseKind, ...] = ("model", "system_prompt")
        for kind in kinds:
            found = self._by_subject(kind)
            recorded = self._flags(list(found.values()))
            for subject, rows in found.items():
                if len(rows) >= FEWEST_SESSIONS:
                    yield Feature(kind, subject, self._flags([rows]), recorded, rivals=found)

        declarations = self._marks("tools")
        schemas: dict[str, dict[str, list[Places]]] = defaultdict(lambda: defaultdict(list))
        for mark in declarations:
            for tool, schema in orjson.loads(mark.subject):
                if tool is not None:
                    schemas[tool][schema].append(mark.places)
        recorded = self._flags([mark.places for mark in declarations])
        for tool in sorted(schemas):
            versions = {schema: np.unique(np.concatenate(parts)) for schema, parts in sorted(schemas[tool].items())}
            declared = self._flags(list(versions.values()))
            yield Feature("tool_declared", tool, declared, recorded)
            for schema, rows in versions.items():
                if len(rows) >= FEWEST_SESSIONS:
                    yield Feature("tool_schema", tool, self._flags([rows]), declared, detail=schema, rivals=versions)

    def _marks(self, kind: str) -> list[Mark]:
        """Both runs' marks, with rows of the sessions compared for their places."""
        sides = zip(self._sessions.runs, self._rows, strict=True)
        return [mark for run, rows in sides for mark in renumbered(run.marked(kind), rows)]

    def _by_subject(self, kind: str) -> dict[str, Places]:
        parts = defaultdict(list)
        for mark in self._marks(kind):
            parts[mark.subject].append(mark.places)
        return {subject: np.concatenate(parts[subject]) for subject in sorted(parts)}

    def _flags(self, parts: list[Places]) -> Flags:
        found = np.zeros(len(self._traced), dtype=bool)
        if parts:
            found[np.concatenate(parts)] = True
        return found
