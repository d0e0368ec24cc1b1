"""Settings for comparing two runs."""

from pydantic import Field

from tracegrade.settings.section import Section


class GateSettings(Section):
    evaluators: list[str] = Field([], description="The evaluators that gate, in place of the default family.")
    strict: bool = Field(False, description="Fail on an inconclusive verdict too.")
    by: list[str] = Field([], description="Slice the comparison by service, model, framework or any attribute.")
