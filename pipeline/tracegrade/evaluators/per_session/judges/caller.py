"""Calls to one service: within the budget, at a pace it accepts, again if they fail, and none once it is broken."""

import random
import threading
from collections.abc import Callable

from tracegrade.errors import JudgeError, TracegradeError
from tracegrade.evaluators.per_session.budget import Account, Budget, Tokens
from tracegrade.evaluators.per_session.judges.protocol import CallFailed, Failure
from tracegrade.settings.judge import JudgeSettings

LONGEST_PAUSE_SECONDS = 30
FAILURES_IN_A_ROW = 20
_TRIES: dict[Failure, int] = {"unavailable": 3, "unreachable": 3, "lost": 3, "timeout": 2, "too_long": 1, "rejected": 1}
_TURNED_AWAY = ("throttled", "option")
_MAYBE_BILLED = ("timeout", "lost")


class Stop(threading.Event):
    """Set, for all judges at once, when the run is ending."""

    reason: BaseException

    def because(self, reason: BaseException) -> None:
        if not self.is_set():
            self.reason = reason
            self.set()

    def check(self) -> None:
        if self.is_set():
            raise self.reason


class Caller:
    def __init__(self, callee: str, settings: JudgeSettings, budget: Budget, stop: Stop) -> None:
        self._callee, self._settings, self._budget, self._stop = callee, settings, budget, stop
        self._changed = threading.Condition()
        # The first call goes alone, so that wrong credentials or a wrong model cost one request.
        self._limit, self._is_first = 1.0, True
        self._arrived = self._let_in = self._in_flight = self._slowdowns = self._failures = 0
        self._has_answered = False

    def call[T](self, account: Account, limit: Tokens, send: Callable[[], tuple[T, Tokens | None]]) -> T:
        """`limit` is the most that `send` can use."""
        tries: dict[Failure, int] = {}
        while True:
            try:
                return self._try(account, limit, send)
            except CallFailed as failure:
                if failure.kind == "option":
                    continue
                count = tries[failure.kind] = tries.get(failure.kind, 0) + 1
                if count >= min(_TRIES.get(failure.kind, self._settings.attempts), self._settings.attempts):
                    self._give_up(failure, account)
                    raise
                pause = min(self._settings.retry_seconds * 2.0 ** min(count - 1, 20), LONGEST_PAUSE_SECONDS)
                self._stop.wait(max(pause * random.uniform(0.5, 1), min(failure.retry_after, 60)))

    def _try[T](self, account: Account, limit: Tokens, send: Callable[[], tuple[T, Tokens | None]]) -> T:
        with self._changed:
            # In order of arrival. If later calls could overtake, they might spend a cap before the first session ends.
            ticket, self._arrived = self._arrived, self._arrived + 1
            self._changed.wait_for(lambda: ticket == self._let_in and self._in_flight < int(self._limit))
            self._let_in += 1
            self._in_flight += 1
            self._changed.notify_all()
            slowdowns = self._slowdowns
        try:
            result = self._send(account, limit, send)
            self._adjust(None, slowdowns)
            return result
        except CallFailed as failure:
            self._adjust(failure.kind, slowdowns)
            raise
        except TracegradeError as error:
            self._stop.because(error)
            raise
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _send[T](self, account: Account, limit: Tokens, send: Callable[[], tuple[T, Tokens | None]]) -> T:
        self._stop.check()
        self._budget.reserve(dearest := account.dearest(limit))
        used: Tokens | None = None
        counts = True
        try:
            self._stop.check()
            result, used = send()
            account.tokens_known &= used is not None
            return result
        except CallFailed as failure:
            used, counts = None if failure.kind in _MAYBE_BILLED else Tokens(), failure.kind not in _TURNED_AWAY
            raise
        except TracegradeError:  # It was not sent, or was refused at the door.
            used, counts = Tokens(), False
            raise
        finally:
            self._budget.settle(account, dearest, used, counts=counts)

    def _adjust(self, failure: Failure | None, slowdowns: int) -> None:
        """Halve the calls in flight on throttling, once for all that were under way, and win them back slowly."""
        with self._changed:
            if failure == "throttled" and slowdowns == self._slowdowns:
                self._limit, self._slowdowns = max(self._limit / 2, 1), slowdowns + 1
            if self._is_first and failure not in _TURNED_AWAY:
                self._limit, self._is_first = self._settings.concurrency, False
            if failure is None:
                self._limit = min(self._limit + 0.25, self._settings.concurrency)
                self._failures, self._has_answered = 0, True

    def _give_up(self, failure: CallFailed, account: Account) -> None:
        # A judge that works may still reject some transcripts, and a rerun asks about those alone.
        if failure.kind == "too_long" or (failure.kind == "rejected" and (self._has_answered or account.cached)):
            return
        with self._changed:
            self._failures += 1
            if failure.kind == "unreachable" and not self._has_answered:
                self._stop.because(JudgeError(f"{self._callee} cannot be reached. {failure}"))
            elif self._failures >= FAILURES_IN_A_ROW:
                self._stop.because(
                    JudgeError(
                        f"{self._callee} failed {self._failures} times in a row. {failure}\n"
                        "  Its verdicts so far are kept: run again when it works, and the run resumes."
                    )
                )
        self._stop.check()
