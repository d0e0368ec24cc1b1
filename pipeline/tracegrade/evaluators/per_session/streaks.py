"""Evaluators whose calls keep ending without a verdict, which would go on spending until a cap."""

import threading
from itertools import count, takewhile

from tracegrade.credentials import mask_credentials
from tracegrade.errors import JudgeError
from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.judges.caller import FAILURES_IN_A_ROW

# One session's content can spoil all its calls, so a streak must span several. A judge that has worked gets longer.
SESSIONS_FROM_THE_START, SESSIONS_LATER = 5, 20


class Streaks:
    """One evaluator's calls, numbered in the sample's order. By arrival, quick refusals would all come in a row."""

    def __init__(self, evaluator: SessionEvaluator, content: bool) -> None:
        self._evaluator, self._content = evaluator, content
        self._numbers, self._lock = count(), threading.Lock()
        self._failed_sessions: dict[int, str] = {}  # By the call's number.

    def next_number(self) -> int:
        return next(self._numbers)

    def interrupt(self) -> None:
        """For a verdict from the cache. Otherwise a rerun, which asks only what failed before, would be one streak."""
        self.next_number()

    def note_failure(self, number: int, session_id: str, reason: str) -> None:
        """Raise JudgeError if it makes a streak too long."""
        with self._lock:
            self._failed_sessions[number] = session_id
            has_failed = self._failed_sessions.__contains__
            streak = [*takewhile(has_failed, count(number, -1)), *takewhile(has_failed, count(number + 1))]
            sessions = {self._failed_sessions[each] for each in streak}
        enough_sessions = SESSIONS_FROM_THE_START if 0 in streak else SESSIONS_LATER
        if len(streak) >= FAILURES_IN_A_ROW and len(sessions) >= enough_sessions:
            why = mask_credentials(reason) if self._content else "With content off, the reply is not shown."
            raise JudgeError(
                f"{self._evaluator.id} got no verdict from {self._evaluator.judge or self._evaluator.source} "
                f"in {len(streak)} calls in a row. {why}\n"
                "  Check the model or function, and its endpoint. Verdicts so far are kept, and the next run resumes."
            )
