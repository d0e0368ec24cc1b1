"""The base of every table in tracegrade.toml."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator

from tracegrade.errors import suggestion


class Section(BaseModel):
    """Frozen, and strict about names. A field's description is its entry in the settings reference."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in given if isinstance(given, dict) else ():
            if name not in known:
                raise ValueError(f"unknown setting {name!r}.{cls._hint(str(name), known)}")
        return given

    @classmethod
    def _hint(cls, name: str, known: list[str]) -> str:
        for table, field in cls.model_fields.items():
            if name in getattr(field.annotation, "model_fields", ()):
                return f" It belongs under [{table}]."
        return suggestion(name, known) or f" The settings here are: {', '.join(known)}."


def _beside_the_settings_file(path: Path, info: ValidationInfo) -> Path:
    if any(escape in str(path) for escape in "\b\f\n\r\t"):
        raise ValueError(f"a backslash has turned the path into {str(path)!r}. Write paths with /.")
    return Path((info.context or {}).get("folder", "")) / path.expanduser()


SettingPath = Annotated[Path, AfterValidator(_beside_the_settings_file)]
"""A path that, when written in a settings file, is relative to that file."""
