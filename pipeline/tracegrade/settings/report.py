"""Settings for reports."""

from pathlib import Path

from pydantic import Field

from tracegrade.settings.section import Section, SettingPath


class ReportSettings(Section):
    folder: SettingPath = Field(Path("reports"), description="Where reports are written.")
    content: bool = Field(True, description="Show conversation text in the HTML pages.")
