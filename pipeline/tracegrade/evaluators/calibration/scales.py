"""An evaluator of a stored run, and what people may write for its scores."""

import math
import re
from dataclasses import dataclass

from tracegrade.evaluators import per_session
from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.scorers.rubrics import Rubric, rubrics_of
from tracegrade.settings import Settings
from tracegrade.store import Database

_NUMBER = re.compile(r"([-+]?\d*[.,]?\d+)\s*(%?)")


@dataclass(frozen=True)
class Scale:
    evaluator: str
    level: str
    description: str
    low: float | None
    high: float | None
    lower_is_better: bool
    labels: dict[str, float | None]
    is_categorical: bool
    rubrics: list[Rubric]
    takes_yes_and_no: bool

    @property
    def choices(self) -> str:
        numbers = "a number" + (f" from {self.low:g} to {self.high:g}" if None not in (self.low, self.high) else "")
        return " | ".join([*self.labels, *([] if self.is_categorical else [numbers])])

    def name(self, grade: float | str) -> str:
        names = {label.casefold(): label for label, value in reversed(self.labels.items()) if value == grade}
        return grade if isinstance(grade, str) else " or ".join(reversed(names.values())) or f"{grade:g}"

    def read(self, text: str) -> float | str | None:
        """A value, or on a categorical scale a label. None if the text is not on the scale."""
        word = " ".join(text.casefold().split())
        for label, value in self.labels.items():
            if label.casefold() == word:
                return label if self.is_categorical else value
        if self.is_categorical:
            return None
        if number := _NUMBER.fullmatch(word):
            value = float(number[1].replace(",", ".")) / (100 if number[2] else 1)
            low, high = (-math.inf if self.low is None else self.low), (math.inf if self.high is None else self.high)
            return value if low <= value <= high else None
        worst, best = (self.high, self.low) if self.lower_is_better else (self.low, self.high)
        words = {"pass": best, "fail": worst}
        if self.takes_yes_and_no:
            words |= dict.fromkeys(("yes", "y", "true"), best) | dict.fromkeys(("no", "n", "false"), worst)
        return words.get(word)


def scale_of(db: Database, evaluator: str, settings: Settings) -> Scale:
    """It reads `judged_items`. The settings add the labels that the judge never gave."""
    (row,) = db.rows("select * from evaluators where evaluator = ?", [evaluator])
    defined = next((each for each in per_session.offered(settings) if each.id == evaluator), None)
    judge = defined if isinstance(defined, SessionEvaluator) else None
    rubrics = rubrics_of(judge) if judge and judge.method in ("builtin", "prompt") else []
    labels = {rating.label: rating.value for rubric in reversed(rubrics) for rating in rubric.scale}
    seen = db.rows(
        "select label, min(value) as value from judged_items where label is not null "
        "group by label having count(distinct value) <= 1 order by value, label"
    )
    return Scale(
        **{name: row[name] for name in ("evaluator", "level", "description", "low", "high", "lower_is_better")},
        labels=labels | {each["label"]: each["value"] for each in seen},
        is_categorical=not db.value("select count(value) from judged_items"),
        rubrics=rubrics,
        # For such as Harmfulness, "yes" could mean harmful or fine.
        takes_yes_and_no=not row["lower_is_better"] and (judge is None or judge.crash_is_worst),
    )
