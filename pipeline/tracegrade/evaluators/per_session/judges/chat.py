"""A chat model as a judge."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from tracegrade.evaluators.per_session.budget import Account, Tokens
from tracegrade.evaluators.per_session.judges.caller import Caller
from tracegrade.evaluators.per_session.judges.protocol import CallFailed, NoVerdict, Prompt, Reply, json_object_in
from tracegrade.settings.judge import JudgeSettings

FRAMING_TOKENS = 500  # What a service adds to a prompt: roles, and its own words about the schema.
CUT_SHORT = "The judge's reply was cut at its token limit. Raise judge.max_output_tokens."


class ChatBackEnd(ABC):
    # Options that some models refuse, each with how a refusal names it. A refused one is left out from then on.
    OPTIONAL: ClassVar[dict[str, str]]

    def __init__(self, model: str, settings: JudgeSettings) -> None:
        self.model, self.settings = model, settings
        self.refused: frozenset[str] = frozenset()

    @abstractmethod
    def open(self) -> None:
        """Make the client. A run that finds every verdict in the cache never does."""

    @abstractmethod
    def send(self, prompt: Prompt, inference: Mapping[str, Any], *, will_recur: bool) -> Reply:
        """One request. `will_recur` says that the prompt's evidence is about to be sent again."""

    def drop_refused_option(self, message: str, refused_when_sent: frozenset[str]) -> None:
        for option, pattern in self.OPTIONAL.items():
            if option not in refused_when_sent and re.search(pattern, message, re.IGNORECASE):
                self.refused |= {option}
                raise CallFailed("option", message)


def question_with_schema(prompt: Prompt) -> str:
    """For a model without structured output."""
    return f"{prompt.question}\nThe JSON must fit this schema: {json.dumps(prompt.schema)}"


@dataclass(frozen=True)
class ChatJudge:
    """One evaluator's use of a back end."""

    back_end: ChatBackEnd
    caller: Caller
    account: Account
    inference: Mapping[str, Any]

    @property
    def identity(self) -> list[object]:
        """What a verdict depends on besides its prompt. A reply that was not cut is the same under any token limit."""
        settings = {name: value for name, value in self.inference.items() if name not in ("max_tokens", "caching")}
        return [self.account.judge, settings]

    def ask(self, prompt: Prompt, *, will_recur: bool = False) -> dict[str, Any]:
        return json_object_in(self.say(prompt, will_recur=will_recur))

    def say(self, prompt: Prompt, *, will_recur: bool = False) -> str:
        def send() -> tuple[Reply, Tokens | None]:
            reply = self.back_end.send(prompt, self.inference, will_recur=will_recur)
            return reply, reply.tokens

        limit = Tokens(input=prompt.size + FRAMING_TOKENS, output=self.inference["max_tokens"])
        reply = self.caller.call(self.account, limit, send)
        if reply.problem:
            raise NoVerdict(reply.problem)
        return reply.text
