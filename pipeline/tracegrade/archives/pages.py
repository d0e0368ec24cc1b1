"""Whether a saved query result or page of log events is all there was."""

from dataclasses import dataclass
from typing import Any

from tracegrade.archives.limits import MIB

_ROW_LIMITS = (1_000, 10_000, 100_000)  # The console's default, one call's limit, and the limit with paging.
_USE_PULL = "Fetch it all with `tracegrade pull` or an export task."
NO_MESSAGE = "the query did not select @message, which holds the records. Add `fields @message` and run it again."


@dataclass
class Pages:
    """What the pages in one file say. Only the last page's token and status count, and each query counts apart."""

    rows: int = 0
    is_query: bool = False
    has_message: bool = False
    matched: int | None = None
    status: str | None = None
    has_token: bool = False
    is_full: bool = False
    earlier: str | None = None  # Why an earlier query in the file was cut.

    def add_page(self, page: dict[str, Any]) -> None:
        self.rows += page["row_count"]
        self.is_query |= page["is_query"]
        self.has_message |= page["has_message"]
        self.matched, self.status, self.has_token = page["matched"], page["status"], page["has_token"]
        # get-log-events gives a token even at the end, so only a page's size shows that it stopped early.
        self.is_full = page["is_stream_page"] and (page["row_count"] == 10_000 or 0.9 < page["bytes"] / MIB < 3)
        if page["is_query"] and not page["is_part"] and not self.has_token and self.status in (None, "Complete"):
            self.earlier, self.rows, self.matched = self.truncation(), 0, None

    def add_query_rows(self, count: int) -> None:
        self.rows += count
        self.is_query = self.has_message = True

    def truncation(self) -> str | None:
        if self.earlier:
            return self.earlier
        if self.status not in (None, "Complete"):
            return f"the query's status is {self.status}, not Complete. Wait for it to finish and save it again."
        if self.matched is not None and self.matched > self.rows:
            return f"it holds {self.rows:,} of the {self.matched:,} records that the query matched. {_USE_PULL}"
        if self.has_token:
            return f"it ends with a nextToken, so more pages followed. {_USE_PULL}"
        if self.is_full:
            return f"it is one full page of get-log-events, so more probably followed. {_USE_PULL}"
        if self.is_query and self.matched is None and self.rows in _ROW_LIMITS:
            return f"it holds exactly {self.rows:,} rows, which is a limit of Logs Insights. {_USE_PULL}"
        if self.is_query and self.rows and not self.has_message:
            return NO_MESSAGE
        return None
