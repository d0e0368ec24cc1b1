"""`bedrock:MODEL`: the Converse API."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar

from tracegrade.errors import TracegradeError
from tracegrade.evaluators.per_session.budget import Tokens
from tracegrade.evaluators.per_session.judges.aws import aws_client, aws_failures
from tracegrade.evaluators.per_session.judges.chat import CUT_SHORT, ChatBackEnd, question_with_schema
from tracegrade.evaluators.per_session.judges.protocol import CallFailed, Prompt, Reply

_INFERENCE = {"max_tokens": "maxTokens", "temperature": "temperature", "top_p": "topP", "stop": "stopSequences"}
_USAGE = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")


class Bedrock(ChatBackEnd):
    OPTIONAL: ClassVar = {
        "top_p": r"top_?p",
        "temperature": "temperature",
        "effort": "effort",
        "schema": r"output_?config|textFormat|structured output|json_schema|response_format",
        "caching": r"cach(e|ing)",
        "system": r"system (message|prompt)",
    }
    _client: Any = None

    def open(self) -> None:
        if self._client is None:
            self._client = aws_client("bedrock-runtime", self.settings.timeout_seconds, self.settings.concurrency)

    def send(self, prompt: Prompt, inference: Mapping[str, Any], *, will_recur: bool) -> Reply:
        refused = self.refused
        request = self._request(prompt, inference, will_recur, refused)
        try:
            with aws_failures(f"use the judge bedrock:{self.model}"):
                response = self._client.converse(**request)
        except (CallFailed, TracegradeError) as error:  # A model without prompt caching answers "access denied".
            if not isinstance(error, CallFailed) or error.kind == "rejected":
                self.drop_refused_option(str(error).replace(self.model, ""), refused)
            raise
        if "output" not in response:
            raise CallFailed("lost", "The reply was cut off.")
        usage, stop = response.get("usage"), response.get("stopReason")
        text = "".join(block.get("text", "") for block in response["output"].get("message", {}).get("content", []))
        problem = None if stop in ("end_turn", "stop_sequence") else f"The judge gave no verdict: {stop}."
        tokens = Tokens(*(usage.get(name, 0) for name in _USAGE)) if usage else None
        return Reply(text, tokens, CUT_SHORT if stop == "max_tokens" else problem)

    def _request(
        self, prompt: Prompt, inference: Mapping[str, Any], will_recur: bool, refused: frozenset[str]
    ) -> dict[str, Any]:
        allowed = {name: value for name, value in inference.items() if name not in refused}
        leading = (prompt.system if "system" in refused else "", prompt.evidence)
        content: list[dict[str, Any]] = [{"text": text} for text in leading if text]
        # Writing to the cache costs extra, so it is asked for only where a read will follow.
        if will_recur and prompt.evidence and "caching" not in refused and inference.get("caching", True):
            content.append({"cachePoint": {"type": "default"}})
        output: dict[str, Any] = {"effort": allowed["effort"]} if "effort" in allowed else {}
        if prompt.schema and "schema" not in refused:
            schema = {"name": "verdict", "schema": json.dumps(prompt.schema)}
            output["textFormat"] = {"type": "json_schema", "structure": {"jsonSchema": schema}}
        content.append(
            {"text": question_with_schema(prompt) if prompt.schema and "schema" in refused else prompt.question}
        )
        request = {
            "modelId": self.model,
            "system": [{"text": prompt.system}] if prompt.system and "system" not in refused else None,
            "messages": [{"role": "user", "content": content}],
            "inferenceConfig": {name: allowed[ours] for ours, name in _INFERENCE.items() if ours in allowed},
            "outputConfig": output,
            "additionalModelRequestFields": allowed.get("extra"),
        }
        return {name: value for name, value in request.items() if value}
