"""`openai:MODEL`: chat completions, at OpenAI or any server that `OPENAI_BASE_URL` names."""

import json
import os
from collections.abc import Mapping
from typing import Any, ClassVar

from tracegrade.credentials import MASK
from tracegrade.errors import JudgeError, import_extra
from tracegrade.evaluators.per_session.budget import Tokens
from tracegrade.evaluators.per_session.judges.chat import CUT_SHORT, ChatBackEnd, question_with_schema
from tracegrade.evaluators.per_session.judges.protocol import CallFailed, Prompt, Reply, names_unknown_model, rejection

_INFERENCE = {"temperature": "temperature", "top_p": "top_p", "stop": "stop", "effort": "reasoning_effort"}


class OpenAIChat(ChatBackEnd):
    OPTIONAL: ClassVar = {
        "max_completion_tokens": r"(unsupported|unknown|unrecognized|unexpected|extra).{0,80}max_completion_tokens",
        "top_p": "top_p",
        "temperature": "temperature",
        "effort": "reasoning_effort",
        "schema": r"response_format|json_schema|structured output",
    }
    _client: Any = None

    def open(self) -> None:
        if self._client is None:
            self._sdk = import_extra("openai", "openai")
            # A local server wants no key, but the SDK insists on one.
            key = os.environ.get("OPENAI_API_KEY") or (os.environ.get("OPENAI_BASE_URL") and "none")
            if not key:
                raise JudgeError("the judge has no key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a local server.")
            self._client = self._sdk.OpenAI(api_key=key, timeout=self.settings.timeout_seconds, max_retries=0)
            self._create = self._client.chat.completions.with_raw_response.create

    def send(self, prompt: Prompt, inference: Mapping[str, Any], *, will_recur: bool) -> Reply:
        refused = self.refused
        try:
            return _reply(self._create(**self._request(prompt, inference, refused)).content)
        except self._sdk.APITimeoutError as error:
            raise CallFailed(
                "timeout", "The judge timed out. Raise judge.timeout_seconds if it is only slow."
            ) from error
        except self._sdk.APIConnectionError as error:
            if type(error.__cause__).__name__ in ("ConnectError", "UnsupportedProtocol"):
                remedy = f"Check that a server is at {self._client.base_url.host}, or set OPENAI_BASE_URL."
                raise CallFailed("unreachable", f"{error.__cause__}. {remedy}") from error
            raise CallFailed("lost", f"The reply was cut off: {error.__cause__}") from error
        except self._sdk.APIStatusError as error:
            raise self._meaning(error, refused) from error

    def _request(self, prompt: Prompt, inference: Mapping[str, Any], refused: frozenset[str]) -> dict[str, Any]:
        request = {name: inference[ours] for ours, name in _INFERENCE.items() if ours in inference.keys() - refused}
        limit = "max_tokens" if "max_completion_tokens" in refused else "max_completion_tokens"
        request[limit] = inference["max_tokens"]
        if prompt.schema and "schema" not in refused:
            schema = {"name": "verdict", "schema": prompt.schema, "strict": True}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        question = question_with_schema(prompt) if prompt.schema and "schema" in refused else prompt.question
        messages = [("system", prompt.system), ("user", f"{prompt.evidence}\n\n{question}".lstrip())]
        return request | {
            "model": self.model,
            "messages": [{"role": r, "content": text} for r, text in messages if text],
        }

    def _meaning(self, error: Any, refused: frozenset[str]) -> Exception:
        status, body = error.status_code, error.body
        said = str(body.get("message") or body if isinstance(body, dict) else body or error.message)
        if status in (401, 403):  # Some gateways quote the key that they refuse.
            said = said.replace(self._client.api_key, MASK)
        message = said[:500].rstrip(".")
        cause = f"cannot use the judge openai:{self.model}: {message} (HTTP {status})."
        if status in (401, 402, 403) or error.code == "insufficient_quota":
            return JudgeError(f"{cause} Check OPENAI_API_KEY, and the account's access and credit.")
        if status in (404, 405) or names_unknown_model(f"{error.code} {message}"):
            return JudgeError(f"{cause} Check the model's name, and OPENAI_BASE_URL, which usually ends in /v1.")
        if status == 429:
            wait = error.response.headers.get("retry-after", "")
            seconds = float(wait) if wait.replace(".", "", 1).isdecimal() else 0
            return CallFailed("throttled", f"The service kept throttling: {message}", seconds)
        if status in (408, 504):
            return CallFailed("timeout", "The judge timed out.")
        if status >= 500:
            return CallFailed("unavailable", f"The service failed (HTTP {status}): {message}")
        if (failure := rejection(message)).kind == "rejected":
            self.drop_refused_option(message, refused)
        return failure


def _reply(body: bytes) -> Reply:
    try:
        response = json.loads(body)
        choice, usage = response["choices"][0], response.get("usage") or {}
        text, refusal = choice["message"].get("content") or "", choice["message"].get("refusal")
        if not isinstance(text, str):  # Some servers give a reasoning model's reply in parts.
            text = "".join(part["text"] for part in text if part["type"] == "text")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CallFailed("lost", "The reply is not a chat completion. Check OPENAI_BASE_URL.") from error
    tokens = None
    if usage.get("prompt_tokens"):
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        tokens = Tokens(usage["prompt_tokens"] - cached, usage.get("completion_tokens") or 0, cached)
    problems = {"length": CUT_SHORT, "content_filter": "A content filter stopped the judge."}
    return Reply(
        text, tokens, f"The judge refused: {refusal}" if refusal else problems.get(choice.get("finish_reason"))
    )
