"""Whether so much of a run's telemetry was rejected that the rest cannot stand for it."""

from collections.abc import Mapping, Sequence
from typing import Any

Account = Mapping[str, Any]  # A FileAccount's fields, and its count of `records`.

# A session is tens of records, so this share can already touch one session in five.
MOST_LOST = 0.01
MOST_LOST_IN_A_FILE = 0.5
# So many records are strays even in a small archive, up to this share of it.
STRAYS, MOST_LOST_AS_STRAYS = 5, 0.1
_USUAL_BATCH = 512  # The default of OpenTelemetry's SDKs.


def material_losses(accounts: Sequence[Account]) -> list[str | None]:
    """For each file, why its broken telemetry leaves the run incomplete, if it does."""
    batches = sum(account["batches"] for account in accounts)
    batched_records = sum(account["records"] for account in accounts if account["batches"])
    batch_size = max(1, batched_records / batches) if batches else _USUAL_BATCH
    lost = [_broken(account) + account["rejected_batches"] * (batch_size - 1) for account in accounts]
    all_lost = sum(lost)
    share = all_lost and all_lost / (all_lost + sum(account["records"] for account in accounts))
    limit = MOST_LOST if all_lost > STRAYS else MOST_LOST_AS_STRAYS

    def reason(account: Account, own: float) -> str | None:
        if own and share > limit:
            excess = f"about {share:.1%} of the run's telemetry is lost, and the limit is {limit:.0%}"
        elif own > STRAYS and own / (own + account["records"]) > MOST_LOST_IN_A_FILE:
            excess = "most of its telemetry is lost"
        else:
            return None
        return f"{_broken(account):,} of its telemetry entries are broken ({account['rejected_at'][0]}); {excess}"

    return list(map(reason, accounts, lost, strict=True))


def _broken(account: Account) -> int:
    return int(account["rejected"] - account["rejected_others"])
