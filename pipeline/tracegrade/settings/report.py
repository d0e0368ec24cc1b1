"""Settings for reports."""

from pathlib import Path

from pydantic import Field

from tracegrade.settings.section import Section, SettingPath


class ReportSettings(Section):
    folder: SettingPath = Field(Path("reports"), description="Where reports are written.")
    content: bool = Field(True, description="Show conversation text in the HTML pages.")
    transcripts: int = Field(
        10, ge=0, le=100, description="How many of the worst sessions, or of the broken scenarios, a page shows."
    )
