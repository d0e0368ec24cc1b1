"""tracegrade.toml, and the options that override it."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict

from pydantic import Field, ValidationError, model_validator

from tracegrade.errors import UsageError, suggestion
from tracegrade.settings.aws import AwsSettings
from tracegrade.settings.gate import GateSettings
from tracegrade.settings.judge import CustomEvaluator, JudgeSettings
from tracegrade.settings.load import LoadSettings, Price
from tracegrade.settings.report import ReportSettings
from tracegrade.settings.scoring import ScoringSettings
from tracegrade.settings.section import QUOTE_DOTS, Section, SettingPath

SETTINGS_FILE = Path("tracegrade.toml")
DEFAULT_STORE = Path(".tracegrade")


class Settings(Section):
    store: SettingPath = Field(DEFAULT_STORE, description="The store's folder. `$TRACEGRADE_STORE` overrides it.")
    load: LoadSettings = Field(default_factory=LoadSettings)
    prices: dict[str, Price] = Field({}, description="Prices by model name, in place of the bundled ones.")
    scoring: ScoringSettings = Field(default_factory=ScoringSettings)
    judge: JudgeSettings = Field(default_factory=JudgeSettings)
    evaluators: dict[str, CustomEvaluator] = Field({}, description="Your own evaluators, by name.")
    gate: GateSettings = Field(default_factory=GateSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    aws: AwsSettings = Field(default_factory=AwsSettings)

    @model_validator(mode="before")
    @classmethod
    def _refuse_misplaced_names(cls, given: Any) -> Any:
        """A line added at the end of the file lands in whichever table is last."""
        if not isinstance(given, dict):
            return given
        kinds = {name: field.annotation for name, field in cls.model_fields.items()}
        tables = {
            name: kind.names() for name, kind in kinds.items() if isinstance(kind, type) and issubclass(kind, Section)
        }
        strays = [name for name in given if name not in kinds]
        for table, known in tables.items():
            strays += [name for name in given[table] if name not in known] if isinstance(given.get(table), dict) else []
        for name in strays:
            homes = [f"under [{table}]" for table, known in tables.items() if name in known]
            if homes or name == "store":
                raise ValueError(f"{name!r} belongs {' or '.join(homes) or 'at the top, before any table'}.")
        return given


class Options(TypedDict, total=False):
    """Keyword arguments of the Python API. Each is a command-line flag, and wins over the settings file."""

    config: str | Path | Settings | None
    store: str | Path | None
    scopes: Sequence[str] | None
    services: Sequence[str] | None
    sessions: Sequence[str] | None
    since: str | datetime | None
    until: str | datetime | None
    memory: str | int | None
    engine: str | None
    references: str | Path | None
    evaluators: Sequence[str] | None
    minimums: Mapping[str, float] | None
    judge: str | None
    max_cost: float | None
    max_calls: int | None
    sample: str | float | None
    gate: Sequence[str] | None
    strict: bool | None
    by: Sequence[str] | None
    reports: str | Path | None
    content: bool | None


_PLACES = {
    **{name: ("load", name) for name in ("scopes", "services", "sessions", "since", "until", "memory", "engine")},
    **{name: ("scoring", name) for name in ("references", "evaluators", "minimums")},
    **{name: ("judge", name) for name in ("max_cost", "max_calls", "sample")},
    "judge": ("judge", "model"),
    "gate": ("gate", "evaluators"),
    "strict": ("gate", "strict"),
    "by": ("gate", "by"),
    "reports": ("report", "folder"),
    "content": ("report", "content"),
}

_USUAL_FAULTS = {
    r"\x00": "The file is not UTF-8 text. Save it again as UTF-8.",
    r"[\u2018\u2019\u201c\u201d]": "Use straight quotes, not curly ones.",
    r"[\u00a0\u200b\u202f\u3000\ufeff]": "The line holds a non-breaking or invisible space. Type it again.",
    r'"[^"]*\\': "Write paths with /, or put text that has backslashes in 'single quotes'.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\d+,\d+\s*$": "Write numbers with a decimal point, and without commas.",
    r"=\s*(?!true|false)[A-Za-z./~]": "Put text in quotes.",
}


def load_settings(options: Options) -> Settings:
    """The settings file (or ready-made settings) under `config`, with the other options laid over it."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    config, store = given.pop("config", None), given.pop("store", None)
    if isinstance(config, Settings):
        values = config.model_dump(exclude_unset=True, by_alias=True)
    else:
        values = _read_file(Path(config) if config else None).model_dump(exclude_unset=True, by_alias=True)
        store = named_store(store)
    if store:
        values["store"] = store
    for name, value in given.items():
        if name not in _PLACES:
            raise UsageError(f"unknown option {name!r}.{suggestion(name, _PLACES)}")
        section, key = _PLACES[name]
        table = values.setdefault(section, {})
        table[key] = table.get(key, {}) | dict(value) if isinstance(value, Mapping) else value
    return _validated(values, "an option is wrong")


def named_store(given: str | Path | None) -> str | Path | None:
    """The store that a flag or the environment names. Either wins over the settings file."""
    return given or os.environ.get("TRACEGRADE_STORE")


def _read_file(path: Path | None) -> Settings:
    if path is None and not SETTINGS_FILE.exists():
        return Settings()
    path = path or SETTINGS_FILE
    try:
        text = path.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except OSError as error:
        raise UsageError(f"cannot read the settings in {path}: {error.strerror}. Check --config.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}{_faulty_line(text, error)}") from error
    return _validated(values, f"{path} is wrong", folder=path.parent)


def _faulty_line(text: str, error: tomllib.TOMLDecodeError) -> str:
    """The line that the error names, and the fix for what people and editors most often do to it."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    fixes = [fix for pattern, fix in _USUAL_FAULTS.items() if re.search(pattern, line)]
    return "\n  ".join(["", line.strip()[:200], *fixes[:1]])


def _validated(values: dict[str, Any], heading: str, folder: Path = Path()) -> Settings:
    try:
        return Settings.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        raise UsageError(f"{heading}:\n{describe_faults(error)}") from error


def describe_faults(error: ValidationError) -> str:
    """One indented line for each fault, with its place."""
    return "\n".join(
        "  " + ": ".join(filter(None, [".".join(map(str, fault["loc"])), _fault_text(fault)]))
        for fault in error.errors()
    )


def _fault_text(fault: Mapping[str, Any]) -> str:
    text: str = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "float_type" and isinstance(fault["input"], dict):
        return f"{text}.{QUOTE_DOTS}"
    if fault["type"] == "list_type" and isinstance(fault["input"], str):
        return f'{text}, such as ["a"] or ["a", "b"]'
    return "Input should be a table or an object" if fault["type"] == "model_type" else text
