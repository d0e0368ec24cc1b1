"""Settings for model judges and custom evaluators."""

from pydantic import Field

from tracegrade.settings.section import Section


class JudgeSettings(Section):
    model: str | None = Field(None, description="`bedrock:MODEL`, `openai:MODEL` or `agentcore`.")
    max_cost: float | None = None
    max_calls: int | None = None
    sample: str | None = None


class CustomEvaluator(Section):
    """One `[evaluators.NAME]` table."""
