"""tracegrade.toml, and the options that override it."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict

from pydantic import Field, model_validator

from tracegrade.errors import UsageError, suggestion
from tracegrade.paths import local_path
from tracegrade.settings.aws import AwsSettings
from tracegrade.settings.faults import faulty_line, validated
from tracegrade.settings.gate import GateSettings
from tracegrade.settings.judge import CustomEvaluator, JudgeSettings
from tracegrade.settings.load import LoadSettings, Price
from tracegrade.settings.report import ReportSettings
from tracegrade.settings.scoring import ScoringSettings
from tracegrade.settings.section import Section, SettingPath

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


def load_settings(options: Options) -> Settings:
    """The settings file (or ready-made settings) under `config`, with the other options laid over it."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    config, store = given.pop("config", None), given.pop("store", None)
    if isinstance(config, Settings):
        values = config.model_dump(exclude_unset=True, by_alias=True)
    else:
        values = _read_file(local_path(config) if config else None).model_dump(exclude_unset=True, by_alias=True)
        store = named_store(store)
    if store:
        values["store"] = store
    for name, value in given.items():
        if name not in _PLACES:
            raise UsageError(f"unknown option {name!r}.{suggestion(name, _PLACES)}")
        section, key = _PLACES[name]
        table = values.setdefault(section, {})
        table[key] = table.get(key, {}) | dict(value) if isinstance(value, Mapping) else value
    return validated(Settings, values, "an option is wrong", names={_PLACES[name]: name for name in given})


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
        raise UsageError(f"{path} is not valid TOML: {error}{faulty_line(text, error)}") from error
    return validated(Settings, values, f"{path} is wrong", folder=path.parent)
