"""One evaluator's scores against their labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracegrade.errors import NoVerdictError, UsageError
from tracegrade.evaluators.calibration.labels_file import Label
from tracegrade.evaluators.calibration.scales import Scale
from tracegrade.evaluators.calibration.statistics import Figure, corrected_mean, kappa, rate
from tracegrade.evaluators.model import TARGET_IDS
from tracegrade.store import Database

MOST_GRADES = 11


@dataclass(frozen=True)
class Disagreement:
    session_id: str
    trace_id: str | None
    span_id: str | None
    label: str
    verdict: str
    explanation: str | None


@dataclass(frozen=True)
class Calibration:
    """`confusion[i][j]` counts the targets labelled `grades[i]` that the judge called `grades[j]`.

    Sensitivity is the share of those labelled above `threshold` that the judge put above it; specificity, the same for
    the others. A figure that the labels cannot give is None.
    """

    evaluator: str
    labelled: int
    unmatched_rows: list[int]
    grades: list[str]
    confusion: list[list[int]]
    agreement: Figure | None
    kappa: Figure | None
    disagreements: list[Disagreement]
    threshold: float | None = None
    sensitivity: Figure | None = None
    specificity: Figure | None = None
    judge_mean: float | None = None
    corrected_mean: Figure | None = None


@dataclass(frozen=True)
class _Pair:
    item: dict[str, Any]
    label: Any  # Like `verdict`: a value, or text on a categorical scale.
    verdict: Any

    @property
    def session_id(self) -> str:
        return str(self.item["session_id"])


def calibrate_evaluator(db: Database, scale: Scale, labels: Sequence[Label], threshold: float | None) -> Calibration:
    """It reads `judged_items`."""
    pairs, unmatched = _pair_up(db, scale, labels)
    if not pairs:
        raise NoVerdictError(
            f"none of the {len(labels)} labels is for a target that {scale.evaluator} scored in this run. "
            "Check that the file was made for this run's sessions."
        )
    grades, places = _grades(scale, pairs)
    counts = np.zeros((len(grades), len(grades)))
    for row, column in places:
        counts[row, column] += 1
    distances = 1 - np.eye(len(grades)) if scale.is_categorical else np.abs(np.subtract.outer(grades, grades))
    sessions = [pair.session_id for pair in pairs]
    differing = [(distances[place], pair) for pair, place in zip(pairs, places, strict=True) if place[0] != place[1]]
    return Calibration(
        evaluator=scale.evaluator,
        labelled=len(pairs),
        unmatched_rows=unmatched,
        grades=[scale.name(grade) for grade in grades],
        confusion=counts.astype(int).tolist(),
        agreement=rate([row == column for row, column in places], sessions),
        kappa=kappa(counts, distances, len(set(sessions))),
        disagreements=[
            Disagreement(
                **{name: pair.item[name] for name in ("session_id", "trace_id", "span_id", "explanation")},
                label=scale.name(pair.label),
                verdict=pair.item["label"] or scale.name(pair.verdict),
            )
            for _, pair in sorted(differing, key=lambda each: (-each[0], each[1].item["item"]))
        ],
        **({} if scale.is_categorical else _rates(scale, pairs, threshold) | _means(db, scale, pairs)),
    )


def _pair_up(db: Database, scale: Scale, labels: Sequence[Label]) -> tuple[list[_Pair], list[int]]:
    """With the rows whose target has no score."""
    column, wanted = TARGET_IDS[scale.level][-1], []
    for index, label in enumerate(labels):
        if not (target := label.ids.get("item") or label.ids.get(column)):
            raise UsageError(
                f"row {label.row} needs an item or a {column}: {scale.evaluator} is at {scale.level} level."
            )
        is_session_id = column == "session_id" and "item" not in label.ids
        wanted.append({"index": index, "target": target if is_session_id else target.lower()})
    db.create("wanted_items", {"index": "integer", "target": "varchar"}, wanted)
    found = db.rows(
        f"select * from wanted_items join judged_items on target = item union all "
        f"select * from wanted_items join judged_items on target = {column}"
    )
    by_index, pairs, unmatched = {item["index"]: item for item in found}, dict[str, tuple[int, _Pair]](), []
    for index, label in enumerate(labels):
        if (grade := scale.read(label.text)) is None:
            raise UsageError(f"row {label.row} has the label {label.text!r}. {scale.evaluator} takes: {scale.choices}.")
        if (item := by_index.get(index)) is None:
            unmatched.append(label.row)
            continue
        pair = _Pair(item, grade, item["label" if scale.is_categorical else "value"])
        first_row, first = pairs.setdefault(item["item"], (label.row, pair))
        if first.label != grade:
            raise UsageError(f"rows {first_row} and {label.row} give one target different labels. Keep one.")
    return [pair for _, (_, pair) in sorted(pairs.items()) if pair.verdict is not None], unmatched


def _grades(scale: Scale, pairs: Sequence[_Pair]) -> tuple[list[Any], list[tuple[int, int]]]:
    """The rows of the confusion matrix, and each pair's place in it. A continuous scale is cut into tenths."""
    given = [(pair.label, pair.verdict) for pair in pairs]
    grades = sorted({grade for both in given for grade in both})
    if len(grades) > MOST_GRADES and not scale.is_categorical:
        low, high = _ends(scale, grades)
        steps = np.linspace(low, high, MOST_GRADES).round(9)
        given = [tuple(float(steps[np.abs(steps - grade).argmin()]) for grade in both) for both in given]
        grades = sorted({grade for both in given for grade in both})
    if len(grades) == 1 and not scale.is_categorical:
        grades = sorted({*grades, *_ends(scale, grades)})
    return grades, [(grades.index(label), grades.index(verdict)) for label, verdict in given]


def _ends(scale: Scale, values: Sequence[float]) -> tuple[float, float]:
    return min(values) if scale.low is None else scale.low, max(values) if scale.high is None else scale.high


def _rates(scale: Scale, pairs: Sequence[_Pair], threshold: float | None) -> dict[str, Any]:
    low, high = _ends(scale, [pair.label for pair in pairs])
    if threshold is not None and not low <= threshold < high:
        raise UsageError(f"--threshold {threshold:g} does not divide {scale.evaluator}'s values, {low:g} to {high:g}.")
    cut = (low + high) / 2 if threshold is None else threshold

    def recall(is_above: bool) -> Figure | None:
        side = [pair for pair in pairs if (pair.label > cut) == is_above]
        return rate([(pair.verdict > cut) == is_above for pair in side], [pair.session_id for pair in side])

    return {"threshold": cut, "sensitivity": recall(True), "specificity": recall(False)}


def _means(db: Database, scale: Scale, pairs: Sequence[_Pair]) -> dict[str, Any]:
    """A session's labelled value is the judge's, moved by how far the labels differ from it on the targets labelled."""
    rows = db.execute(
        "select distinct session_id, session_value from judged_items where value is not null order by all"
    )
    judged = dict(rows.fetchall())
    differences = defaultdict(list)
    for pair in pairs:
        differences[pair.session_id].append(pair.label - pair.verdict)
    sample = np.array([judged[session] for session in differences])
    labelled = sample + [np.mean(each) for each in differences.values()]
    others = np.array([value for session, value in judged.items() if session not in differences])
    return {
        "judge_mean": float(np.mean(list(judged.values()))),
        "corrected_mean": corrected_mean(labelled, sample, others, scale.low, scale.high),
    }
