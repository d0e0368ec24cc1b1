"""Settings for what is scored, and against what."""

from pydantic import Field, field_validator

from tracegrade.settings.section import Section, SettingPath


class ImportedScore(Section):
    """One `[scoring.imported.NAME]` table: what result records do not say about their evaluator."""

    scale: tuple[float, float] | None = Field(None, description="The lowest and highest possible value, as `[1, 5]`.")
    lower_is_better: bool | None = Field(None, description="A fall is an improvement.")
    gates: bool | None = Field(None, description="It belongs to the default gate.")

    @field_validator("scale")
    @classmethod
    def _lowest_first(cls, scale: tuple[float, float] | None) -> tuple[float, float] | None:
        if scale and scale[0] >= scale[1]:
            raise ValueError("give the lowest value first, and use lower_is_better for the direction")
        return scale


class ScoringSettings(Section):
    references: SettingPath | None = Field(None, description="A dataset or ground-truth file.")
    evaluators: list[str] = Field([], description="Evaluators to run besides the checks.")
    minimums: dict[str, float] = Field({}, description="The worst acceptable mean of each evaluator named.")
    min_coverage: float = Field(0.9, ge=0, le=1, description="The share that must be scored for a verdict.")
    imported: dict[str, ImportedScore] = Field({}, description="Scales and directions of imported scores, by name.")
