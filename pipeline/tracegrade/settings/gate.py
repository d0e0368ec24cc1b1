"""Settings for comparing two runs."""

from typing import Annotated, Literal

from pydantic import Field

from tracegrade.settings.section import Section

SESSION_PROPERTIES = ("service", "model", "framework")
"""What `by` and `strata` can name besides span attributes."""

Tolerance = Annotated[float, Field(gt=0, le=1)]
Drop = Annotated[float, Field(ge=0, le=1)]


class Budget(Section):
    mean: float | None = Field(None, gt=0, description="The highest acceptable mean per session.")
    p95: float | None = Field(None, gt=0, description="The highest acceptable 95th percentile per session.")
    increase: float | None = Field(None, ge=0, description="The largest acceptable rise on the baseline: 0.2 is 20%.")


class GateSettings(Section):
    evaluators: list[str] = Field([], description="The evaluators that gate, in place of the default family.")
    strict: bool = Field(False, description="Fail on an inconclusive verdict too.")
    tolerance: Tolerance = Field(
        0.05, description="To pass, the data must rule out a drop this large, as a share of the score's scale."
    )
    tolerances: dict[str, Tolerance] = Field({}, description="`tolerance` for each evaluator named.")
    min_drop: Drop = Field(0.02, description="A drop of this share of the scale, or less, is never a regression.")
    min_drops: dict[str, Drop] = Field({}, description="`min_drop` for each evaluator named.")
    coverage_drop: Drop = Field(0.02, description="A score whose coverage fell by more than this cannot pass.")
    must_pass: list[str] = Field([], description="Scenarios that no trial may fail. `*` matches any text.")
    budgets: dict[Literal["latency_ms", "tokens", "cost_usd"], Budget] = Field(
        {}, description="Limits on a session's `latency_ms`, `tokens` or `cost_usd`."
    )
    strata: list[str] = Field([], description="Attributes, such as an intent, within which traffic is compared.")
    user: str | None = Field(None, description="The attribute that names the user, if users recur in traffic.")
    by: list[str] = Field([], description="Slice the comparison by service, model, framework or any attribute.")

    @property
    def attributes(self) -> list[str]:
        """The span attributes that a comparison needs."""
        return sorted({*self.strata, *self.by}.difference(SESSION_PROPERTIES))
