"""Hard caps on evaluators' calls and cost. A call starts only if its dearest outcome still fits."""

import threading
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from datetime import UTC, datetime

from tracegrade.errors import UsageError
from tracegrade.evaluators.per_session.catalog import LAMBDA, SessionEvaluator
from tracegrade.evaluators.per_session.ledger import Ledger
from tracegrade.reconstruct.prices import Rates, price_for
from tracegrade.settings import Settings
from tracegrade.settings.judge import DEFAULT_MAX_CALLS, DEFAULT_MAX_COST

AGENTCORE_RATES = Rates(input=2.4, output=12, cache_read=2.4, cache_write=2.4)


class CapReached(Exception):
    """Its text names the cap."""


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: Tokens) -> Tokens:
        return Tokens(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def cost(self, rates: Rates) -> float:
        cached = self.cache_read * rates.cache_read + self.cache_write * rates.cache_write
        return (self.input * rates.input + self.output * rates.output + cached) / 1e6


@dataclass
class Account:
    """What one evaluator has used."""

    evaluator: str
    judge: str
    rates: Rates | None
    calls: int = 0
    cached: int = 0
    shortened: int = 0
    tokens: Tokens = field(default_factory=Tokens)
    tokens_known: bool = True
    capped_usd: float = 0

    def dearest(self, limit: Tokens) -> float:
        if self.rates is None:
            return 0
        return max(limit.cost(self.rates), Tokens(cache_write=limit.input, output=limit.output).cost(self.rates))

    def row(self) -> dict[str, object]:
        """For `judge_usage`."""
        tokens = {f"{kind}_tokens": count for kind, count in vars(self.tokens).items()} if self.tokens_known else {}
        cost = self.tokens.cost(self.rates) if self.rates and self.tokens_known else None
        return vars(self) | tokens | {"cost_usd": cost if self.calls else 0}


class Budget:
    """With a ledger, the caps are shared with the day's earlier runs."""

    def __init__(
        self, evaluators: Sequence[SessionEvaluator], settings: Settings, ledger: Ledger | None = None
    ) -> None:
        self.accounts = {
            each.id: Account(each.id, each.paid_to, _rates(each, each.paid_to, settings))
            for each in evaluators
            if each.paid_to
        }
        given, without_rates = settings.judge, {each.judge for each in self.accounts.values() if each.rates is None}
        if given.max_cost is not None and (unpriced := sorted(without_rates - {LAMBDA})):
            raise UsageError(
                f"--max-cost cannot be kept, because the price of {unpriced[0]} is unknown. Use --max-calls, or "
                f'give its input and output price under [prices."{_price_name(unpriced[0])}"] in tracegrade.toml.'
            )
        self.max_cost = DEFAULT_MAX_COST if given.max_cost is None else given.max_cost
        # What a Lambda function costs cannot be seen, so a cap on cost does not lift the one on calls.
        is_cost_enough = given.max_cost is not None and not without_rates
        self.max_calls = DEFAULT_MAX_CALLS if given.max_calls is None and not is_cost_enough else given.max_calls
        self._queue, self._changed = threading.Lock(), threading.Condition()
        self._reached: str | None = None
        self._ledger = ledger
        self._calls, self._spent = ledger.spent() if ledger else (0, 0.0)
        self._admitted, self._in_flight, self._reserved = self._calls, 0, 0.0
        self._by_thread: dict[int, Tokens] = {}

    def admit(self, calls: int) -> None:
        """Refuse to begin a session that the cap on calls would cut short."""
        self._admitted += calls
        if cap := self.cap_exceeded(self._admitted, 0):
            raise CapReached(cap)

    def cap_exceeded(self, calls: int, dollars: float) -> str | None:
        if self.max_calls is not None and calls > self.max_calls:
            return f"--max-calls {self.max_calls}"
        return f"--max-cost {self.max_cost:g}" if dollars > self.max_cost else None

    def reserve(self, dollars: float) -> None:
        """Calls in flight usually cost less than they reserved, so wait for them before giving up.

        No call may overtake one that waits, or follow one that was refused: the short ones would use up the budget.
        """
        with self._queue, self._changed:
            while cap := self._reached or self.cap_exceeded(self._calls + 1, self._spent + self._reserved + dollars):
                if self._reached or not self._in_flight:
                    self._reached = cap
                    raise CapReached(cap)
                self._changed.wait()
            if self._ledger:
                self._ledger.enter(1, dollars)
            self._calls += 1
            self._in_flight += 1
            self._reserved += dollars

    def settle(self, account: Account, reserved: float, used: Tokens | None, *, counts: bool = True) -> None:
        """A call of unknown size is charged all that it reserved."""
        with self._changed:
            charge = used.cost(account.rates) if used and account.rates else reserved
            account.calls += counts
            account.capped_usd += charge
            account.tokens += used or Tokens()
            if used and used != Tokens():
                self._by_thread[threading.get_ident()] = self._by_thread.get(threading.get_ident(), Tokens()) + used
            self._calls -= not counts
            self._in_flight -= 1
            self._spent += charge
            self._reserved = self._reserved - reserved if self._in_flight else 0
            self._changed.notify_all()
            if self._ledger:
                self._ledger.enter(0 if counts else -1, charge - reserved)

    def take_thread_tokens(self) -> Tokens | None:
        """What this thread's calls have used since it last asked."""
        return self._by_thread.pop(threading.get_ident(), None)


def _price_name(judge: str) -> str:
    return judge.partition(":")[2] or judge


def _rates(evaluator: SessionEvaluator, judge: str, settings: Settings) -> Rates | None:
    if judge == LAMBDA:
        return None
    if judge == "agentcore" and judge not in settings.prices:
        # An evaluator that the user deployed runs a model that cannot be seen from here.
        return None if evaluator.method == "deployed" else AGENTCORE_RATES
    return price_for(_price_name(judge), judge.partition(":")[0], datetime.now(UTC), settings)
