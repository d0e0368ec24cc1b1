"""An AgentCore evaluator config, as the settings of an `[evaluators.NAME]` table."""

import json
from pathlib import Path
from typing import Any

from tracegrade.errors import UsageError

_INFERENCE = {
    "maxTokens": "max_tokens",
    "maxOutputTokens": "max_tokens",
    "temperature": "temperature",
    "topP": "top_p",
    "stopSequences": "stop",
    "additionalModelRequestFields": "extra",
    "effort": "effort",
}


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path} as JSON: {error}") from error


def read_config(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings, and how to call the model. The file holds a whole evaluator, or only its `evaluatorConfig`."""
    document = read_json(path)
    try:
        config = document.get("evaluatorConfig", document)
        table = {name: document[name] for name in ("level", "description") if name in document}
        if code := config.get("codeBased"):
            function = code["lambdaConfig"]
            timeout = function.get("lambdaTimeoutInSeconds", 60)
            return table | {"lambda_arn": function["lambdaArn"], "timeout_seconds": timeout}, {}
        if judge := config.get("derived"):
            table["base"] = judge["baseEvaluatorId"]
        elif judge := config.get("llmAsAJudge"):
            table |= {"instructions": judge["instructions"], **_scale(judge["ratingScale"])}
        else:
            raise UsageError(f"{path} is no AgentCore evaluator config: it has no llmAsAJudge, derived or codeBased.")
        models = judge["modelConfig"]
        model = models.get("responsesEvaluatorModelConfig") or models["bedrockEvaluatorModelConfig"]
        given = model | model.get("inferenceConfig", {}) | model.get("reasoning", {})
        inference = {ours: given[theirs] for theirs, ours in _INFERENCE.items() if given.get(theirs) not in (None, [])}
        if model.get("promptCachingConfig", {}).get("mode") == "DISABLED":
            inference["caching"] = False
        if not isinstance(inference.get("max_tokens", 0), int):
            raise UsageError(f"{path} is wrong: maxTokens must be a whole number.")
        return table | {"model": f"bedrock:{model['modelId']}"}, inference
    except KeyError as error:
        raise UsageError(f"the AgentCore evaluator config {path} lacks {error}.") from error
    except (TypeError, AttributeError) as error:
        raise UsageError(f"{path} is not shaped like an AgentCore evaluator config: {error}.") from error


def _scale(scale: dict[str, Any]) -> dict[str, Any]:
    if dimensions := scale.get("multiDimensional"):
        return {
            "dimensions": {
                each["dimensionName"]: {
                    "instructions": each["dimensionInstruction"],
                    **_scale(each["dimensionRatingScale"]),
                }
                for each in dimensions
            }
        }
    return {"scale": scale.get("categorical") or scale["numerical"]}
