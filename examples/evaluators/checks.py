"""Evaluators written in Python, named in tracegrade.toml beside this file."""

from tracegrade import Score

MOST_SPANS = 40


def looked_before_acting(session, call):
    """A shipment may be tracked only by a number that a tool gave, or the user did."""
    if call.name != "track_shipment":
        return None
    if not isinstance(call.arguments, dict):
        return Score.skipped("the arguments were not recorded")
    number = str(call.arguments.get("tracking_no"))
    earlier = session.tool_calls[: session.tool_calls.index(call)]
    sources = [each.result for each in earlier] + [turn.user_prompt for turn in session.turns]
    if any(number in text for text in sources if text):
        return Score(1)
    return Score(0, f"{number} comes from nowhere")


def lambda_handler(event, context):
    """An AgentCore code-based evaluator, exactly as it would be deployed."""
    count = sum("startTimeUnixNano" in record for record in event["evaluationInput"]["sessionSpans"])
    passed = count <= MOST_SPANS
    return {"label": "PASS" if passed else "FAIL", "value": float(passed), "explanation": f"{count} spans"}
