"""A Strands model that follows a script, so that the example needs no account and answers the same every time."""

import json
import re
import uuid

from strands.models import Model

# A word of the question, the tools to call if they are offered, and the answer.
SCRIPT = [
    ("refund", ["get_order", "issue_refund"], "I have refunded order {order_id}."),
    ("cancel", ["get_order"], "Order {order_id} has shipped, so it cannot be cancelled."),
    ("", ["get_order", "track_shipment"], "Order {order_id} is on its way."),
]


class ScriptedModel(Model):
    def get_config(self):
        return {"model_id": "scripted"}

    config = property(get_config)  # Where Strands looks for the model's name in a span.

    def update_config(self, **model_config):
        raise NotImplementedError("the script is fixed")

    def structured_output(self, *arguments, **options):
        raise NotImplementedError("the script has no structured output")

    async def stream(self, messages, tool_specs=None, system_prompt=None, **options):
        prompts = [(at, m["content"][0].get("text")) for at, m in enumerate(messages) if m["role"] == "user"]
        asked_at, question = [(at, text) for at, text in prompts if text][-1]
        orders = re.findall(r"A-\d+", " ".join(text for _, text in prompts if text))
        _, plan, answer = next(line for line in SCRIPT if line[0] in question.lower())
        offered = {spec["name"] for spec in tool_specs or []}
        calls_made = sum(message["role"] == "assistant" for message in messages[asked_at:])
        to_call = [name for name in plan if name in offered][calls_made:] if orders else []

        yield {"messageStart": {"role": "assistant"}}
        if to_call:
            yield {"contentBlockStart": {"start": {"toolUse": {"name": to_call[0], "toolUseId": uuid.uuid4().hex}}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps({"order_id": orders[-1]})}}}}
        else:
            text = answer.format(order_id=orders[-1]) if orders else "Which order do you mean?"
            yield {"contentBlockDelta": {"delta": {"text": text}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if to_call else "end_turn"}}
        read = len(json.dumps([messages, tool_specs], default=str)) // 4
        usage = {"inputTokens": read, "outputTokens": 15, "totalTokens": read + 15}
        yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 0}}}
