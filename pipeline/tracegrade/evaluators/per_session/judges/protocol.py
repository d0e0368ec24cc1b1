"""What goes to a judge and what comes back, whatever the back end."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tracegrade.evaluators.per_session.budget import Tokens

Failure = Literal["throttled", "option", "unavailable", "unreachable", "lost", "timeout", "too_long", "rejected"]
_TOO_LONG = re.compile(r"too long|too many (input )?tokens|context[ _](length|window|size)", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"(invalid|unknown|no such) model|model (identifier|id|name) is invalid|on-demand throughput|model_not_found"
    r"|model \S+ (was |is )?(not found|does not exist)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Prompt:
    """`evidence` comes before `question`, so that several questions can share it in the model's prompt cache."""

    question: str
    evidence: str = ""
    system: str = ""
    schema: Mapping[str, Any] | None = None

    @property
    def size(self) -> int:
        """In bytes. No tokenizer makes more than a token of each."""
        return len(f"{self.system}{self.evidence}{self.question}{self.schema}".encode())


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: Tokens | None
    problem: str | None = None


class NoVerdict(Exception):
    """This target gets an error, and the run goes on."""


class CallFailed(NoVerdict):
    def __init__(self, kind: Failure, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.kind, self.retry_after = kind, retry_after


def names_unknown_model(message: str) -> bool:
    return bool(_UNKNOWN_MODEL.search(message))


def rejection(message: str) -> CallFailed:
    if _TOO_LONG.search(message):
        return CallFailed(
            "too_long", f"The prompt is too long for the judge; lower judge.max_transcript_chars. {message}"
        )
    return CallFailed("rejected", f"The judge rejected the request: {message}")


def json_object_in(text: str) -> dict[str, Any]:
    """The reply's last JSON object. A model without structured output may think aloud first, or add a code fence."""
    decoder, found, start = json.JSONDecoder(strict=False), None, text.find("{")
    while start >= 0:
        try:
            found, end = decoder.raw_decode(text, start)
        except ValueError, RecursionError:
            end = start + 1
        start = text.find("{", end)
    if found is None:
        raise NoVerdict(f"The judge's reply is unreadable: {text[:200]!r}")
    return dict(found)
