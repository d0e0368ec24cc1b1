"""Settings for model judges and custom evaluators."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from tracegrade.paths import local_path
from tracegrade.settings.section import Section, SettingPath

DEFAULT_MAX_COST = 5.0
DEFAULT_MAX_CALLS = 2500


def _judge_name(typed: str) -> str:
    back_end, _, model = (part.strip() for part in typed.partition(":"))
    if (back_end := back_end.lower()) == "agentcore" and not model:
        return back_end
    if back_end not in ("bedrock", "openai") or not model:
        raise ValueError(f"{typed!r} is not a judge. Use bedrock:MODEL, openai:MODEL or agentcore.")
    return f"{back_end}:{model}"


def _sample(typed: object) -> str:
    """A count as `200`, or a share as `10%`."""
    text = str(typed).replace(" ", "")
    if re.fullmatch(r"[1-9][0-9]{0,11}", text):
        return text
    if re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]+)?%?", text):
        percent = float(text[:-1]) if text.endswith("%") else float(text) * 100
        if 0 < percent <= 100:
            return f"{percent:.10g}%"
    raise ValueError(f"{typed!r} is not a sample. Use a number of sessions (200) or a share (10% or 0.1).")


def _code_place(typed: str, info: ValidationInfo) -> str:
    module, _, name = typed.rpartition(":")
    if not module or not name.isidentifier():
        raise ValueError(f"{typed!r} names no function. Use FILE.py:NAME or MODULE:NAME.")
    folder = Path((info.context or {}).get("folder", ""))
    if module.endswith(".py"):
        return f"{folder / local_path(module)}:{name}"
    beside = folder / f"{module.replace('.', '/')}.py"
    return f"{beside}:{name}" if beside.is_file() else typed


JudgeName = Annotated[str, AfterValidator(_judge_name)]
CodePlace = Annotated[str, AfterValidator(_code_place)]
LevelName = Annotated[Literal["session", "trace", "tool_call"], BeforeValidator(lambda typed: str(typed).lower())]


class JudgeSettings(Section):
    model: JudgeName | None = Field(None, description="`bedrock:MODEL`, `openai:MODEL` or `agentcore`.")
    max_cost: float | None = Field(
        None,
        ge=0,
        description=f"The most that a run's judges may cost, in US dollars. By default {DEFAULT_MAX_COST:g}.",
    )
    max_calls: int | None = Field(
        None,
        ge=0,
        description="The most calls to judges and Lambda functions in a run. "
        f"By default {DEFAULT_MAX_CALLS}, unless `max_cost` is set and every price is known.",
    )
    sample: Annotated[str, BeforeValidator(_sample)] | None = Field(
        None, description="Judge only this many sessions (`200`), or this share of them (`10%`)."
    )
    concurrency: int = Field(16, ge=1, le=256, description="Calls in flight at once. Throttling lowers it for a while.")
    timeout_seconds: float = Field(120, gt=0, description="How long the judge may stay silent in one call.")
    attempts: int = Field(8, ge=1, description="Tries of a throttled call. A server's error gets 3, a time-out 2.")
    retry_seconds: float = Field(0.5, ge=0, description="The first pause between tries. It doubles, up to 30 seconds.")
    temperature: float = Field(0, ge=0, description="The judge's temperature, if its model takes one.")
    max_output_tokens: int = Field(2000, ge=1, description="The longest reply, a model's own reasoning included.")
    max_transcript_chars: int = Field(200_000, ge=1000, description="A longer transcript is shortened, and marked.")


class Rating(Section):
    """One step of a judge's scale."""

    label: str = Field(min_length=1, description="What the judge answers.")
    value: float | None = Field(None, description="Its score. Leave it out of every step for a categorical scale.")
    definition: str = Field("", description="When the label applies.")


def _usable_scale(scale: list[Rating]) -> list[Rating]:
    if len({rating.label.strip().casefold() for rating in scale}) != len(scale) or len(scale) < 2:
        raise ValueError("a scale needs two labels or more, all different")
    values = {rating.value for rating in scale}
    if values != {None} and (None in values or len(values) < 2):
        raise ValueError("give every label of a scale a value, and not all the same one, or give none a value")
    return scale


Scale = Annotated[list[Rating], AfterValidator(_usable_scale)]


class Dimension(Section):
    """One question of a judge that asks several."""

    instructions: str = Field(description="The question.")
    scale: Scale = Field(description="Its scale.")


_JUDGE_OPTIONS = {"model", "on_crash"}
_OPTIONS_BY_KIND = {
    "instructions": {"scale", "dimensions", "lower_is_better", *_JUDGE_OPTIONS},
    "config": {"lower_is_better", "low", "high", "handler", *_JUDGE_OPTIONS},
    "base": _JUDGE_OPTIONS,
    "agentcore_id": {"lower_is_better", "low", "high", "on_crash"},
    "function": {"lower_is_better", "low", "high"},
    "lambda_arn": {"lower_is_better", "low", "high", "timeout_seconds"},
    "handler": {"lower_is_better", "low", "high"},
    "sql": {"lower_is_better", "low", "high"},
    "regex": {"expect", "ignore_case"},
    "keywords": {"expect", "ignore_case"},
    "json_schema": set(),
}
_COMMON_OPTIONS = {"level", "description", "version", "gates", "by_default"}


class CustomEvaluator(Section):
    """One `[evaluators.NAME]` table."""

    instructions: str | None = Field(None, description="A judge's prompt, with placeholders such as `{context}`.")
    config: SettingPath | None = Field(None, description="An AgentCore evaluator config, as a JSON file.")
    base: str | None = Field(None, description="The built-in or third-party judge to run with another `model`.")
    agentcore_id: str | None = Field(None, description="The id of an evaluator deployed in AgentCore.")
    function: CodePlace | None = Field(None, description="A Python function of a `Session`, as `FILE.py:NAME`.")
    lambda_arn: str | None = Field(None, description="An AgentCore Lambda evaluator to invoke.")
    handler: CodePlace | None = Field(None, description="A Lambda evaluator's handler to run here, as `FILE.py:NAME`.")
    sql: str | None = Field(None, description="A query with a row per target: its ids and a `value`.")
    regex: str | None = Field(None, min_length=1, description="An RE2 pattern to look for in each answer.")
    keywords: list[Annotated[str, Field(min_length=1)]] | None = Field(
        None, min_length=1, description="Words or phrases to look for in each answer."
    )
    json_schema: dict[str, Any] | SettingPath | None = Field(
        None, description="A JSON Schema that each answer must fit, or its file."
    )

    level: LevelName | None = Field(None, description="`session`, `trace` or `tool_call`.")
    description: str | None = Field(None, description="What it measures.")
    version: str | None = Field(None, description="By default a hash of its definition. Only equal versions compare.")
    gates: bool = Field(True, description="It belongs to the default gate.")
    by_default: bool = Field(True, description="Run it without being named by `--evaluator`.")
    lower_is_better: bool = Field(False, description="A fall is an improvement.")
    low: float = Field(0, allow_inf_nan=True, description="The lowest value that code may give; `-inf` for no bound.")
    high: float = Field(1, allow_inf_nan=True, description="The highest value that code may give; `inf` for no bound.")
    model: JudgeName | None = Field(None, description="Its own judge, in place of `judge.model`.")
    scale: Scale | None = Field(None, description="A judge's labels.")
    dimensions: dict[str, Dimension] | None = Field(
        None, min_length=1, max_length=50, description="Several questions in place of `scale`, scored as `NAME/KEY`."
    )
    on_crash: Literal["worst", "skip"] | None = Field(
        None, description="What a judge gives a turn that crashed without answering. By default its worst value."
    )
    timeout_seconds: float = Field(60, ge=1, le=900, description="How long a Lambda function may take.")
    expect: Literal["all", "any", "none"] = Field("all", description="How many of the keywords or pattern must occur.")
    ignore_case: bool | None = Field(None, description="By default true for keywords, and false for a pattern.")

    @property
    def kind(self) -> str:
        """The setting that defines it."""
        return next(kind for kind in _OPTIONS_BY_KIND if getattr(self, kind) is not None)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if all(getattr(self, kind) is None for kind in _OPTIONS_BY_KIND):
            raise ValueError(f"an evaluator needs one of: {', '.join(_OPTIONS_BY_KIND)}")
        given = {name for name, field in type(self).model_fields.items() if getattr(self, name) != field.default}
        if stray := given - {self.kind} - _OPTIONS_BY_KIND[self.kind] - _COMMON_OPTIONS:
            raise ValueError(f"{' and '.join(sorted(stray))} cannot be used with {self.kind}")
        if self.instructions is not None and (self.scale is None) == (self.dimensions is None):
            raise ValueError("a judge needs either a scale or dimensions")
        if not self.low < self.high:
            raise ValueError("low must be under high")
        return self
