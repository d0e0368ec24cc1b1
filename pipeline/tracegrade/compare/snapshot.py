"""One run as a comparison sees it. A stored run goes through its baseline file, so both compare alike."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, get_args

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from tracegrade.compare.baseline_file import FORMAT, FORMAT_VERSION, USAGE_METRICS, baseline_bytes, masked_name
from tracegrade.compare.packing import unpacked
from tracegrade.compare.result import Measure
from tracegrade.errors import UsageError
from tracegrade.settings import Settings
from tracegrade.store import Database, Manifest

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Places = NDArray[np.intp]
Texts = NDArray[np.object_]
"""Strings, with "" for none."""

_Count = Annotated[int, Field(ge=0, lt=2**53)]
_Gaps = list[_Count] | None
_MAYBE_PACKED = BeforeValidator(unpacked)
_DECLARED_TOOLS = TypeAdapter(list[tuple[str | None, str]])


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Scorer(_Part):
    """An evaluator, as far as comparing its scores goes."""

    evaluator: str
    kind: str
    version: str | None
    judge: str | None
    low: float | None
    high: float | None
    lower_is_better: bool
    gates: bool

    @property
    def is_bounded(self) -> bool:
        return self.low is not None and self.high is not None


class Summary(_Part):
    service: str | None
    evaluator: str
    mean: float | None
    scored: _Count
    coverage: float | None


class Label(_Part):
    service: str | None
    evaluator: str
    label: str
    targets: _Count


class _Finding(_Part):
    kind: str
    count: _Count | None


class _Columns(_Part):
    session_id: list[str | None]
    scenario: list[str | None]
    prompt: list[str | None]
    turns: list[_Count | None]
    latency_ms: list[float | None]
    tokens: list[float | None]
    cost_usd: list[float | None]


class _File(_Part):
    incomplete_reasons: list[str]
    evaluators: list[Scorer]
    service_summary: list[Summary]
    findings: list[_Finding]
    labels: list[Label]
    attributes: list[str]
    user_attribute: str | None
    sessions: Annotated[_Columns, _MAYBE_PACKED]
    scores: Annotated[dict[str, list[tuple[float, _Gaps]]], _MAYBE_PACKED]
    marks: Annotated[list[tuple[str, str, str | None, _Gaps]], _MAYBE_PACKED]

    @model_validator(mode="after")
    def _agree(self) -> Self:
        count = len(self.sessions.session_id)
        if any(len(column) != count for _, column in self.sessions):
            raise ValueError("the lists under 'sessions' differ in length")
        sets = [gaps for groups in self.scores.values() for _, gaps in groups] + [mark[3] for mark in self.marks]
        if any(gaps and sum(gaps) >= count for gaps in sets):
            raise ValueError("it refers to a session that it does not list")
        for kind, subject, detail, _ in self.marks:
            if kind == "tools":
                _DECLARED_TOOLS.validate_json(subject)
            if kind == "unscored" and not (detail or "").isdecimal():
                raise ValueError("an 'unscored' mark has no count")
        return self


class Mark(NamedTuple):
    """Something true of the sessions at `places`. sql/compare/marks.sql defines the kinds."""

    subject: str
    detail: str | None
    places: Places


@dataclass(frozen=True, eq=False, kw_only=True)
class Snapshot:
    """Arrays have an entry for each session, in the order of their ids. NaN is a missing number."""

    name: str
    incomplete_reasons: tuple[str, ...]
    evaluators: dict[str, Scorer]
    summaries: list[Summary]
    labels: list[Label]
    attributes: list[str]
    user_attribute: str | None
    session_ids: Texts  # A large baseline file holds only some.
    scenarios: Texts
    prompts: Texts
    turns: Floats
    usage: dict[Measure, Floats]
    scores: dict[str, Floats]
    marks: dict[str, list[Mark]]
    unmatched_references: int = 0
    other_services: tuple[str, ...] = ()  # Those that `--service` left out.

    @classmethod
    def of(cls, db: Database, manifest: Manifest, settings: Settings) -> Self:
        made = cls.parse(manifest.name, orjson.loads(baseline_bytes(db, manifest, settings)))
        # The run's slices still hold the traces that its filters dropped.
        is_narrowed = settings.load.services and manifest.slices
        seen = db.value("select list(distinct service) from built_traces") if is_narrowed else None
        return replace(
            made,
            session_ids=_texts(db.value("select list(session_id order by session_id) from sessions") or []),
            other_services=tuple(
                masked_name(name) for name in seen or () if name and name not in settings.load.services
            ),
        )

    @classmethod
    def read(cls, path: Path, name: str | None = None) -> Self:
        remedy = "Use the baseline.json that `tracegrade run` wrote, unedited."
        try:
            found = json.loads(path.read_bytes())
        except OSError as error:
            raise UsageError(f"cannot read the baseline file {path}: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the baseline file {path} is not valid JSON ({error}). {remedy}") from error
        if not isinstance(found, dict) or found.get("format") != FORMAT:
            raise UsageError(f"{path} is not a tracegrade baseline file. {remedy}")
        if (version := found.get("format_version")) != FORMAT_VERSION:
            raise UsageError(
                f"the baseline file {path} has format {version!r}, and this tracegrade reads format {FORMAT_VERSION}. "
                "Write it again with `tracegrade run`, or use the version of tracegrade that wrote it."
            )
        try:
            return cls.parse(name or path.stem, found)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            problem = ": ".join(filter(None, [place, fault["msg"].removeprefix("Value error, ")]))
            raise UsageError(f"the baseline file {path} is damaged ({problem}). {remedy}") from error

    @classmethod
    def parse(cls, name: str, found: dict[str, Any]) -> Self:
        file = _File.model_validate(found)
        columns = file.sessions
        everyone = np.arange(len(columns.session_id))
        turns = np.array(columns.turns, dtype=float)
        usage = {measure: np.array(getattr(columns, measure), dtype=float) for measure in get_args(Measure)}

        def places(gaps: _Gaps) -> Places:
            return everyone if gaps is None else np.array(gaps, dtype=np.intp).cumsum()

        scores = {}
        for scorer in file.evaluators:
            column = scores[scorer.evaluator] = np.full(len(everyone), np.nan)
            if scorer.kind == "metric" and scorer.evaluator in USAGE_METRICS:
                np.copyto(column, usage[USAGE_METRICS[scorer.evaluator]], where=turns > 0)
            for score, gaps in file.scores.get(scorer.evaluator, ()):
                column[places(gaps)] = score
        marks = defaultdict(list)
        for kind, subject, detail, gaps in file.marks:
            marks[kind].append(Mark(subject, detail, places(gaps)))
        return cls(
            name=name,
            incomplete_reasons=tuple(file.incomplete_reasons),
            evaluators={scorer.evaluator: scorer for scorer in file.evaluators},
            summaries=file.service_summary,
            labels=file.labels,
            attributes=file.attributes,
            user_attribute=file.user_attribute,
            session_ids=_texts(columns.session_id),
            scenarios=_texts(columns.scenario),
            prompts=_texts(columns.prompt),
            turns=turns,
            usage=usage,
            scores=scores,
            marks=dict(marks),
            unmatched_references=sum(each.count or 0 for each in file.findings if each.kind == "unmatched_references"),
        )

    def of_services(self, services: Collection[str]) -> Self:
        """Without the sessions of any other service."""
        services = set(map(masked_name, services))
        kept = np.flatnonzero(np.isin(self.values("service"), list(services)))
        moved = np.full(len(self), -1)
        moved[kept] = np.arange(len(kept))
        return replace(
            self,
            other_services=tuple({*self.other_services, *self.services} - services - {""}),
            summaries=[row for row in self.summaries if row.service in services],
            session_ids=self.session_ids[kept],
            scenarios=self.scenarios[kept],
            prompts=self.prompts[kept],
            turns=self.turns[kept],
            usage={measure: values[kept] for measure, values in self.usage.items()},
            scores={evaluator: values[kept] for evaluator, values in self.scores.items()},
            marks={kind: renumbered(marks, moved) for kind, marks in self.marks.items()},
        )

    def __len__(self) -> int:
        return len(self.session_ids)

    def marked(self, kind: str, subject: str | None = None) -> list[Mark]:
        return [mark for mark in self.marks.get(kind, ()) if subject in (None, mark.subject)]

    def has(self, kind: str, subject: str | None = None) -> Flags:
        found = np.zeros(len(self), dtype=bool)
        for mark in self.marked(kind, subject):
            found[mark.places] = True
        return found

    def values(self, kind: str, subject: str | None = None) -> Texts:
        """Each session's subjects of this kind or, given a subject, its detail."""
        found = np.full(len(self), "", dtype=object)
        for mark in self.marked(kind, subject):
            text, earlier = (mark.subject if subject is None else mark.detail or ""), found[mark.places]
            found[mark.places] = np.where(earlier == "", text, earlier + f" + {text}")
        return found

    def score(self, evaluator: str) -> Floats:
        return self.scores.get(evaluator, np.full(len(self), np.nan))

    def unscored(self, evaluator: str) -> Floats:
        """How many of each session's targets the evaluator applies to but did not score."""
        found = np.zeros(len(self))
        for mark in self.marked("unscored", evaluator):
            found[mark.places] = float(mark.detail or 0)
        return found

    @cached_property
    def services(self) -> dict[str, Places]:
        """The sessions of each service."""
        names = self.values("service")
        return {name: np.flatnonzero(names == name) for name in sorted(set(names))}


def renumbered(marks: list[Mark], places: Places) -> list[Mark]:
    """The marks after each session has moved to its entry in `places`, or gone if that is -1."""
    moved = ((mark, places[mark.places]) for mark in marks)
    return [mark._replace(places=new[new >= 0]) for mark, new in moved if (new >= 0).any()]


def _texts(items: list[str] | list[str | None]) -> Texts:
    found = np.array(items, dtype=object)
    found[~found.astype(bool)] = ""
    return found


def numbered(texts: Texts) -> tuple[Places, list[str]]:
    """Each text's place among the distinct texts, and those in order."""
    names = sorted(set(texts))
    places = dict(zip(names, range(len(names)), strict=True))
    return np.fromiter(map(places.__getitem__, texts), np.intp, len(texts)), names
