"""Settings for the commands that talk to AWS."""

from tracegrade.settings.section import Section


class AwsSettings(Section):
    """Credentials and the region come from the usual AWS configuration."""
