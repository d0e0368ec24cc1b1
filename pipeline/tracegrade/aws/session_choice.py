"""Which of a window's sessions `watch` scores: those that pass its filters and fall in its sample."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tracegrade.errors import UsageError
from tracegrade.progress import Progress
from tracegrade.settings.faults import overridden
from tracegrade.settings.judge import JudgeSettings
from tracegrade.store import Database, read_sql, tables

_FILTER = re.compile(r"\s*([^\s=!<>~]+)\s*(!=|!~|>=|<=|==?|~|>|<)\s*([^=<>~].*?)\s*")
_COLUMNS = "select session_id, to_json(sessions) as description from sessions"
_ATTRIBUTES = "select session_id, unnest([attributes, resource]) as description from spans"


@dataclass(frozen=True)
class Filter:
    key: str
    operator: str
    value: str
    negated: bool

    @classmethod
    def parse(cls, typed: str) -> Filter:
        if not (found := _FILTER.fullmatch(typed)) or not found[3].strip():
            raise UsageError(f"{typed!r} is not a filter. Use KEY=VALUE, or one of != > >= < <= ~ (contains) and !~.")
        key, operator, value = found.groups()
        if operator[0] in "<>" and not re.fullmatch(r"-?\d*\.?\d+", value):
            raise UsageError(f"the filter {typed!r} compares sizes, so its value must be a number.")
        unquoted = re.sub(r"""^(["'])(.*)\1$""", r"\2", value)
        return cls(key, operator.lstrip("!").replace("==", "="), unquoted, operator.startswith("!"))

    def keep(self, db: Database, sessions: set[str], progress: Progress) -> set[str]:
        is_column = self.key in {column.name for column in tables()["sessions"].columns}
        db.execute(f"create or replace temp view described as {_COLUMNS if is_column else _ATTRIBUTES}")
        pointer = "/" + self.key.replace("~", "~0").replace("/", "~1")
        db.set_variables(pointer=pointer, operator=self.operator, wanted=self.value)
        having_key = db.rows(read_sql("watch/filter_matches"))
        if sessions and not having_key:
            progress.note(f"No session in this window has a column or an attribute named {self.key!r}.")
        met = {row["session_id"] for row in having_key if row["is_met"]}
        return sessions - met if self.negated else sessions & met


@dataclass(frozen=True)
class SessionChoice:
    filters: Sequence[Filter]
    percent: float

    @classmethod
    def parse(cls, filters: Sequence[str], sample: str | float | None) -> SessionChoice:
        share = overridden(JudgeSettings(), sample=sample).sample or "100%"
        if not share.endswith("%"):
            raise UsageError(f"watch samples a share of the sessions, not a number of them. Did you mean {share}%?")
        return cls([Filter.parse(each) for each in filters], float(share.removesuffix("%")))

    @property
    def takes_all(self) -> bool:
        return not self.filters and self.percent == 100

    def among(self, db: Database, progress: Progress) -> list[str]:
        """The sample depends on the id alone, so every window and every restart agrees on it."""
        draw = "md5_number_lower('watch ' || session_id) / 2 ** 64"
        rows = db.rows(f"select session_id from sessions where {draw} <= {self.percent / 100}")
        sessions = {row["session_id"] for row in rows}
        for each in self.filters:
            sessions = each.keep(db, sessions, progress)
        return sorted(sessions)
