"""A judge's instructions and scale: the prompt that they make for a target, and how its verdict is read."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

from tracegrade.evaluators.per_session import transcript
from tracegrade.evaluators.per_session.catalog import SessionEvaluator, prompt_file
from tracegrade.evaluators.per_session.judges.protocol import NoVerdict, Prompt
from tracegrade.evaluators.per_session.placeholders import BY_LEVEL, PLACEHOLDER, SKILL_PLACEHOLDERS, missing_reference
from tracegrade.evaluators.per_session.score import Score
from tracegrade.evaluators.per_session.scorers.base import without_a_call
from tracegrade.evaluators.per_session.session import Target
from tracegrade.evaluators.per_session.skills import loaded_skill
from tracegrade.settings.judge import Rating

# What every built-in judge of a level sees, the parts that change least first.
_EVIDENCE = {
    "session": ("available_tools", "context"),
    "trace": ("context", "assistant_turn"),
    "tool_call": ("agent", "available_tools", "context", "tool_turn"),
}


@cache
def _template(name: str) -> dict[str, Any]:
    return tomllib.loads(prompt_file(name).read_text(encoding="utf-8"))


@lru_cache(maxsize=32)
def _sections(target: Target, level: str, names: frozenset[str], limit: int) -> tuple[dict[str, str], bool]:
    """Several judges in a row want the same ones."""
    sections = {name: BY_LEVEL[level][name](target) for name in names}
    if {"skill_content", "context"} <= names:
        sections["context"] = transcript.conversation(target.session.turns)
    texts, is_shortened = transcript.fit(sections, limit)
    return {name: f"<{name}>\n{text}\n</{name}>" for name, text in texts.items()}, is_shortened


@dataclass(frozen=True)
class Rubric:
    instructions: str
    scale: Sequence[Rating]
    evidence: Sequence[str] = ()

    @cached_property
    def placeholders(self) -> frozenset[str]:
        return frozenset(PLACEHOLDER.findall(self.instructions))

    @cached_property
    def schema(self) -> dict[str, Any]:
        label = {"type": "string", "enum": [rating.label for rating in self.scale]}
        properties = {"reasoning": {"type": "string"}, "label": label}
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    @cached_property
    def choices(self) -> list[str]:
        return [f"{rating.label}: {rating.definition}".removesuffix(": ") for rating in self.scale]

    @cached_property
    def how_to_answer(self) -> str:
        labels = "\n".join(f"- {choice}" for choice in self.choices)
        return str(_template("frame")["answer"].format(labels=labels))

    def prompt(self, target: Target, level: str, limit: int) -> tuple[Prompt, bool]:
        """With whether it was shortened."""
        tagged, is_shortened = _sections(target, level, self.placeholders.union(self.evidence), limit)
        question = PLACEHOLDER.sub(lambda found: tagged[found[1]], self.instructions)
        evidence = "\n\n".join(tagged[name] for name in self.evidence)
        system = _template("frame")["system"]
        return Prompt(f"{question}\n\n{self.how_to_answer}", evidence, system, self.schema), is_shortened

    def read(self, verdict: dict[str, Any]) -> Score:
        label = str(verdict.get("label")).strip().casefold()
        for rating in self.scale:
            if rating.label.strip().casefold() == label:
                return Score(rating.value, verdict.get("reasoning"), rating.label)
        raise NoVerdict(f"The judge's verdict has no label of the scale: {str(verdict)[:200]}")


def rubrics_of(evaluator: SessionEvaluator) -> list[Rubric]:
    """A built-in judge's rubric that needs ground truth comes before the one that does without."""
    if (own := evaluator.definition) and own.instructions and own.scale:
        return [Rubric(own.instructions, own.scale)]
    template = _template(evaluator.source.removeprefix("Builtin."))
    return [
        Rubric(each["instructions"], [Rating(**rating) for rating in each["scale"]], _EVIDENCE[evaluator.level])
        for each in (template.get("with_reference"), template)
        if each
    ]


def fitting_rubric(rubrics: Sequence[Rubric], target: Target) -> Rubric | None:
    """The first for which the target has the ground truth."""
    return next((each for each in rubrics if not missing_reference(each.placeholders, target)), None)


def choose_rubric(evaluator: SessionEvaluator, rubrics: Sequence[Rubric], target: Target) -> Rubric | Score | None:
    """The rubric to judge the target by, or else its score, or None if it gets no result."""
    if (rubric := fitting_rubric(rubrics, target)) is None:
        return Score.not_applicable(f"There is no reference for {missing_reference(rubrics[0].placeholders, target)}.")
    if rubric.placeholders & SKILL_PLACEHOLDERS:
        if (skill := loaded_skill(target.call)) is None:
            return None
        if "skill_content" in rubric.placeholders and skill.content is None and evaluator.judge != "agentcore":
            return Score.skipped("The skill's instructions were not recorded.")
    worst = (max if evaluator.lower_is_better else min)(rubric.scale, key=lambda rating: rating.value or 0)
    return without_a_call(evaluator, target, worst.label) or rubric
