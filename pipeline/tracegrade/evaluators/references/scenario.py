"""The one shape that every form of references is read into."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import orjson

_PROMPT_KEYS = ("prompt", "message", "input", "query")


@dataclass(frozen=True, slots=True)
class ScenarioTurn:
    input: str | dict[str, Any] | None
    expected_response: str | None = None

    @property
    def prompt(self) -> str | None:
        """The input as a turn's `user_prompt` would show it."""
        if not isinstance(self.input, dict):
            return self.input
        texts = (text for key in _PROMPT_KEYS if isinstance(text := self.input.get(key), str))
        return next(texts, None) or json.dumps(self.input, ensure_ascii=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Scenario:
    """A test case (`id`), the ground truth of one session (`session_id`), or both."""

    id: str | None = None
    session_id: str | None = None
    turns: tuple[ScenarioTurn, ...] = ()
    expected_trajectory: tuple[str, ...] | None = None
    assertions: tuple[str, ...] = ()
    responses_by_trace: dict[str | None, str] = field(default_factory=dict)
    """Expected responses that name their trace. The key None stands for the session's last."""
    simulated: bool = False
    """A simulated user takes over after the one turn given."""
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        """Changes with what is asked or expected, but not with the file's form, its spacing or one recording's ids."""
        turns = [(_plain(turn.prompt), _plain(turn.expected_response)) for turn in self.turns]
        responses = [_plain(text) for text in sorted(self.responses_by_trace.values())]
        return digest([turns, self.expected_trajectory, list(map(_plain, self.assertions)), responses])


def _plain(text: str | None) -> str | None:
    return text and " ".join(unicodedata.normalize("NFC", text).split())


def digest(value: object) -> str:
    return sha256(orjson.dumps(value)).hexdigest()[:16]


def id_for_prompts(prompts: Sequence[object]) -> str:
    """A stable name for a scenario that has none. Ids reach reports, so it does not quote the conversation."""
    return f"prompt-{digest(prompts)[:12]}"
