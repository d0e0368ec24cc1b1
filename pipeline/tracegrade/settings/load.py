"""Settings for reading archives and rebuilding sessions."""

from typing import Annotated, Literal

from pydantic import AfterValidator, ByteSize, Field

from tracegrade.settings.section import Section
from tracegrade.settings.times import Moment


def _has_a_unit(size: ByteSize) -> ByteSize:
    if size < 1_000_000:
        raise ValueError(f"{int(size)} bytes is too little. Give a unit, as in 4GiB.")
    return size


class LoadSettings(Section):
    scopes: list[str] = Field([], description="Further instrumentation scopes to read, as glob patterns.")
    services: list[str] = Field([], description="Keep only sessions of these services.")
    sessions: list[str] = Field([], description="Keep only sessions with these ids.")
    since: Moment | None = Field(None, description="Keep sessions that end at or after this time.")
    until: Moment | None = Field(None, description="Keep sessions that end before this time.")
    lookback_hours: float = Field(8, ge=0, description="How long before `since` reading starts: the longest session.")
    idle_minutes: float = Field(15, ge=0, description="How long a session must be silent to count as ended.")
    delivery_lag_minutes: float = Field(15, ge=0, description="How late records can reach the archive.")
    memory: Annotated[ByteSize, AfterValidator(_has_a_unit)] | None = Field(
        None, description="Memory to work in, such as `4GiB`. By default 1.5 GiB at most."
    )
    engine: Literal["local", "ray"] = Field("local", description="Where batches and slices are processed.")


class Price(Section):
    """US dollars per million tokens."""

    input: float = Field(ge=0, description="Input tokens.")
    output: float = Field(ge=0, description="Output tokens.")
    cache_read: float | None = Field(None, ge=0, description="Tokens read from the cache. By default as `input`.")
    cache_write: float | None = Field(None, ge=0, description="Tokens written to the cache. By default as `input`.")
