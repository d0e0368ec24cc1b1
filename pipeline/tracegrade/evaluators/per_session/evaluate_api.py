"""The request and the results of AgentCore's Evaluate API."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from tracegrade.errors import UsageError
from tracegrade.evaluators.per_session.agentcore_config import read_json
from tracegrade.evaluators.per_session.budget import Tokens
from tracegrade.paths import local_path
from tracegrade.settings.faults import describe_faults
from tracegrade.settings.section import Section

MAX_EXPLANATION = 2048
Ids = Annotated[list[Annotated[str, AfterValidator(str.lower)]], Field(min_length=1)]


class InvalidRequestError(UsageError, ValueError):
    """What the Evaluate API calls a ValidationException."""


class _Input(Section):
    spans: list[dict[str, Any]] = Field(alias="sessionSpans", min_length=1)


class RequestTarget(Section):
    trace_ids: Ids | None = Field(None, alias="traceIds")
    span_ids: Ids | None = Field(None, alias="spanIds")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.trace_ids and self.span_ids:
            raise ValueError("give traceIds or spanIds, not both")
        return self

    def admits(self, trace_id: str | None, span_id: str | None) -> bool:
        return all(not ids or each in ids for each, ids in ((trace_id, self.trace_ids), (span_id, self.span_ids)))


class EvaluateRequest(Section):
    evaluator_id: str | None = Field(None, alias="evaluatorId")
    input: _Input = Field(alias="evaluationInput")
    target: RequestTarget | None = Field(None, alias="evaluationTarget")
    references: list[dict[str, Any]] | None = Field(None, alias="evaluationReferenceInputs")


def parse_request(request: Mapping[str, Any] | str | Path | None, fields: dict[str, Any]) -> EvaluateRequest:
    given = read_json(local_path(request)) if isinstance(request, str | Path) else request or {}
    if isinstance(given, list):  # AWS's guide saves a session as a bare list of spans.
        given = {"evaluationInput": {"sessionSpans": given}}
    if not isinstance(given, Mapping):
        raise InvalidRequestError('an Evaluate request is an object: {"evaluationInput": {"sessionSpans": [...]}}.')
    try:
        return EvaluateRequest.model_validate(
            {**given, **{name: value for name, value in fields.items() if value is not None}}
        )
    except ValidationError as error:
        faults = describe_faults(error).replace("unknown setting", "unknown field")
        raise InvalidRequestError(f"the Evaluate request is wrong:\n{faults}") from error


def evaluation_result(row: dict[str, Any], tokens: Tokens | None) -> dict[str, Any]:
    name, _, dimension = row["evaluator"].partition("/")
    ids = {"sessionId": row["session_id"], "traceId": row["trace_id"], "spanId": row["span_id"]}
    text = row["explanation"] and row["explanation"][:MAX_EXPLANATION]
    result = {
        "evaluatorArn": f"arn:aws:bedrock-agentcore:::evaluator/{name}",
        "evaluatorId": name,
        "evaluatorName": name,
        "evaluationDimensionName": dimension or None,
        "context": {"spanContext": {key: value for key, value in ids.items() if value}},
    }
    if row["status"] == "scored":
        result |= {"value": row["value"], "label": row["label"], "explanation": text}
    else:
        code = "EvaluatorError" if row["status"] == "error" else "Skipped" if row["applies"] else "NotApplicable"
        result |= {"errorCode": code, "errorMessage": text}
    if tokens:
        read = tokens.input + tokens.cache_read + tokens.cache_write
        result["tokenUsage"] = {"inputTokens": read, "outputTokens": tokens.output, "totalTokens": read + tokens.output}
    return {key: value for key, value in result.items() if value is not None}
