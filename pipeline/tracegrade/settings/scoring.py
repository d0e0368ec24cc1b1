"""Settings for what is scored, and against what."""

from pydantic import Field

from tracegrade.settings.section import Section, SettingPath


class ScoringSettings(Section):
    references: SettingPath | None = Field(None, description="A dataset or ground-truth file.")
    evaluators: list[str] = Field([], description="Evaluators to run besides the checks.")
    minimums: dict[str, float] = Field({}, description="The lowest acceptable mean of each evaluator named.")
    min_coverage: float = Field(0.9, ge=0, le=1, description="The share that must be scored for a verdict.")
