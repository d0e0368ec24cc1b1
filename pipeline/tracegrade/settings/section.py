"""The base of every table in tracegrade.toml."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator

from tracegrade.errors import suggestion
from tracegrade.paths import local_path

QUOTE_DOTS = ' A name with a dot in it needs "quotes".'


class Section(BaseModel):
    """Frozen, and strict about names. A field's description is its entry in the settings reference."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, given: Any) -> Any:
        known = cls.names()
        for name, value in given.items() if isinstance(given, dict) else ():
            if name not in known:
                hint = suggestion(str(name), known) or f" The settings here are: {', '.join(known)}."
                raise ValueError(
                    f"unknown setting {name!r}.{hint}{QUOTE_DOTS if _holds_settings(value, known) else ''}"
                )
        return given

    @classmethod
    def names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


def _holds_settings(value: Any, known: list[str]) -> bool:
    """As `[prices.gpt-4.1]` does, which TOML reads as a table `1` inside a table `gpt-4`."""
    return isinstance(value, dict) and not value.keys().isdisjoint(known)


def _beside_the_settings_file(path: Path, info: ValidationInfo) -> Path:
    if any(escape in str(path) for escape in "\b\f\n\r\t"):
        raise ValueError(f"a backslash has turned the path into {str(path)!r}. Write paths with /.")
    return Path((info.context or {}).get("folder", "")) / local_path(path)


SettingPath = Annotated[Path, AfterValidator(_beside_the_settings_file)]
"""A path that, when written in a settings file, is relative to that file."""
