"""What judging would cost, from the very prompts that would be sent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tracegrade.evaluators.per_session.budget import Tokens
from tracegrade.evaluators.per_session.catalog import LAMBDA, SessionEvaluator
from tracegrade.evaluators.per_session.judges.chat import FRAMING_TOKENS
from tracegrade.evaluators.per_session.planning import group_calls, plan_sample
from tracegrade.evaluators.per_session.reading import draw_sample
from tracegrade.evaluators.per_session.scorers.panel import Panel
from tracegrade.evaluators.per_session.verdict_cache import VerdictCache
from tracegrade.settings import Settings
from tracegrade.store import Draft

BYTES_A_TOKEN = 3.5
TOKENS_A_VERDICT = 150


@dataclass
class JudgeEstimate:
    evaluator: str
    judge: str
    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


@dataclass(frozen=True)
class Estimate:
    """`cost_usd` is None if a price is unknown. `cap` names the cap that would stop the run.

    `max_cost_needed` is above the cost, because a call starts only if its dearest outcome still fits.
    """

    sessions: int
    judges: list[JudgeEstimate]
    total: JudgeEstimate
    cap: str | None
    max_cost_needed: float

    @property
    def calls(self) -> int:
        return self.total.calls

    @property
    def cost_usd(self) -> float | None:
        return self.total.cost_usd

    def __str__(self) -> str:
        if not self.judges:
            return "No judge is chosen, so the run would make no calls and cost nothing."
        rows = [("evaluator", "calls", "reused", "input tokens", "output tokens", "cost")]
        for each in [*self.judges, self.total]:
            calls, cached, read, written = (
                f"{n:,}" for n in (each.calls, each.cached, each.input_tokens, each.output_tokens)
            )
            cost = "unknown" if each.cost_usd is None else f"${each.cost_usd:,.{2 if each.cost_usd >= 1 else 4}f}"
            rows.append((each.evaluator, calls, cached, read, written, cost))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            f"Judging {self.sessions:,} sessions with {self.total.judge} would take about {self.calls:,} calls:",
            "",
        ]
        lines += [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]) for row in rows
        ]
        if self.total.cached:
            lines += ["", "A verdict is reused if it is in the cache, or if another target has the very same prompt."]
        if any(each.cost_usd is None and each.judge != LAMBDA for each in self.judges):
            lines += ["", 'A price is unknown. Give it under [prices."MODEL"] in tracegrade.toml.']
        if self.cap:
            needs = f"--max-calls {self.calls}"
            if self.max_cost_needed:
                needs += f" --max-cost {math.ceil(self.max_cost_needed * 100) / 100:.2f}"
            lines += ["", f"The run would stop at {self.cap}, and could not pass. Use --sample, or at least {needs}."]
        return "\n".join(lines)


def estimate_judges(draft: Draft, evaluators: Sequence[SessionEvaluator], settings: Settings) -> Estimate:
    panel = Panel(evaluators, settings)
    accounts = panel.budget.accounts
    found = {name: JudgeEstimate(name, account.judge) for name, account in accounts.items()}
    sessions = draw_sample(draft.db, settings.judge.sample)
    asked: set[int] = set()
    largest: dict[str, tuple[int, int]] = {}  # Each evaluator's largest call: its bytes and its targets.
    for plans in plan_sample(draft.db, lambda: panel.scorers, VerdictCache(draft.store.root / "verdicts", draft.db)):
        for items in plans:
            for item in items:
                found[item.scorer.evaluator.id].cached += item.request is not None
            for call in group_calls(items, lambda key: hash(key) in asked):
                requests, each = [item.request for item in call if item.request], found[call[0].scorer.evaluator.id]
                asked.update(hash(request.key) for request in requests)
                each.calls += requests[0].calls
                each.cached -= len(requests)
                if each.judge != LAMBDA:
                    size = sum(request.size for request in requests)
                    largest[each.evaluator] = max(largest.get(each.evaluator, (0, 0)), (size, len(requests)))
                    each.input_tokens += round(size / BYTES_A_TOKEN)
                    each.output_tokens += sum(request.calls for request in requests) * TOKENS_A_VERDICT
    total = JudgeEstimate("total", ", ".join(sorted({each.judge for each in found.values()})))
    for each in found.values():
        if rates := accounts[each.evaluator].rates:
            each.cost_usd = Tokens(each.input_tokens, each.output_tokens).cost(rates)
        elif not each.calls:
            each.cost_usd = 0
        for column in ("calls", "cached", "input_tokens", "output_tokens"):
            setattr(total, column, getattr(total, column) + getattr(each, column))
    known_cost = sum(each.cost_usd or 0 for each in found.values())
    total.cost_usd = None if any(each.cost_usd is None for each in found.values()) else known_cost
    longest_reply = {each.id: each.inference.get("max_tokens", settings.judge.max_output_tokens) for each in evaluators}
    dearest = (
        accounts[name].dearest(Tokens(size + FRAMING_TOKENS, targets * longest_reply[name]))
        for name, (size, targets) in largest.items()
    )
    needed = known_cost + max(dearest, default=0)
    return Estimate(sessions, list(found.values()), total, panel.budget.cap_exceeded(total.calls, needed), needed)
