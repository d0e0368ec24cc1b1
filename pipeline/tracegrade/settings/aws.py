"""Settings for the commands that talk to AWS. Credentials and the region come from the usual AWS configuration."""

from pydantic import Field

from tracegrade.settings.section import Section


class WatchSettings(Section):
    interval_minutes: float = Field(15, gt=0, description="How long `watch` waits between windows.")
    keep_days: float = Field(2, ge=1, description="How long `watch` keeps its runs.")


class InvokeSettings(Section):
    concurrency: int = Field(4, ge=1, le=100, description="Sessions that `invoke` drives at once.")
    timeout_seconds: float = Field(300, gt=0, description="How long the agent may stay silent in one call.")
    attempts: int = Field(10, ge=1, description="Tries of a call that a cold or busy runtime turns away.")
    retry_seconds: float = Field(2, ge=0, description="The first pause between tries. It doubles, up to 30 seconds.")
    wait_seconds: float = Field(600, ge=0, description="How long to wait for telemetry after the last call.")
    quiet_seconds: float | None = Field(
        None, gt=0, description="How long telemetry must stay unchanged. By default 30 s on AWS, 6 s in a folder."
    )
    test_user_prefix: str = Field(
        "tracegrade/test-users/", description="A test user's secret in Secrets Manager is this, then the user's name."
    )


class AwsSettings(Section):
    requests_per_second: float | None = Field(
        None, gt=0, description="The pace of FilterLogEvents. By default 25 in us-east-1, and 5 elsewhere."
    )
    namespace: str = Field(
        "Tracegrade/Evaluations",
        pattern=r"^[A-Za-z0-9_.#/-][A-Za-z0-9_.#/: -]{0,254}$",
        description="The CloudWatch namespace of published scores.",
    )
    watch: WatchSettings = Field(default_factory=WatchSettings)
    invoke: InvokeSettings = Field(default_factory=InvokeSettings)
