"""Flags that win over the `[aws]` settings."""

from typing import TypeVar

from pydantic import ValidationError

from tracegrade.errors import UsageError
from tracegrade.settings import describe_faults
from tracegrade.settings.section import Section

SectionT = TypeVar("SectionT", bound=Section)


def overridden(section: SectionT, **flags: object) -> SectionT:
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return section.model_validate(section.model_dump() | given)
    except ValidationError as error:
        raise UsageError(f"an option is wrong:\n{describe_faults(error)}") from error
