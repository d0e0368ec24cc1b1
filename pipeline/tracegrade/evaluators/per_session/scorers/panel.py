"""A run's scorers, with the judges and the budget that they share. Making one calls nothing."""

from collections.abc import Sequence
from importlib.util import find_spec

from tracegrade.errors import UsageError, import_extra
from tracegrade.evaluators.per_session.budget import Budget
from tracegrade.evaluators.per_session.catalog import LIBRARIES, SessionEvaluator
from tracegrade.evaluators.per_session.judges.bedrock import Bedrock
from tracegrade.evaluators.per_session.judges.caller import Caller, Stop
from tracegrade.evaluators.per_session.judges.chat import ChatBackEnd, ChatJudge
from tracegrade.evaluators.per_session.judges.openai_chat import OpenAIChat
from tracegrade.evaluators.per_session.ledger import Ledger
from tracegrade.evaluators.per_session.scorers.agentcore import AgentCoreScorer
from tracegrade.evaluators.per_session.scorers.base import Scorer
from tracegrade.evaluators.per_session.scorers.code import FunctionScorer, SchemaScorer
from tracegrade.evaluators.per_session.scorers.lambdas import HandlerScorer, LambdaScorer
from tracegrade.evaluators.per_session.scorers.prompted import PromptedScorer
from tracegrade.evaluators.per_session.scorers.third_party import AutoEvalScorer, DeepEvalScorer
from tracegrade.evaluators.per_session.streaks import Streaks
from tracegrade.settings import Settings


class Panel:
    def __init__(
        self, evaluators: Sequence[SessionEvaluator], settings: Settings, ledger: Ledger | None = None
    ) -> None:
        self.budget, self.stop, self._settings = Budget(evaluators, settings, ledger), Stop(), settings.judge
        self.streaks = {each.id: Streaks(each, settings.report.content) for each in evaluators if each.paid_to}
        self._callers: dict[str, Caller] = {}
        self._back_ends: dict[str, ChatBackEnd] = {}
        self.scorers = [self._judge(each) if each.needs_judge else self._code(each) for each in evaluators]

    def _caller(self, callee: str) -> Caller:
        return self._callers.setdefault(callee, Caller(callee, self._settings, self.budget, self.stop))

    def _code(self, evaluator: SessionEvaluator) -> Scorer:
        assert evaluator.definition is not None
        if evaluator.method == "lambda":
            caller = self._caller(f"the function {evaluator.source}")
            return LambdaScorer(evaluator, caller, self.budget.accounts[evaluator.id], self._settings.concurrency)
        if evaluator.method == "schema":
            return SchemaScorer(evaluator, evaluator.definition.json_schema)
        return FunctionScorer(evaluator) if evaluator.method == "function" else HandlerScorer(evaluator)

    def _judge(self, evaluator: SessionEvaluator) -> Scorer:
        name, settings = evaluator.judge, self._settings
        if name is None:
            raise UsageError(f"{evaluator.id} needs a model to judge with. Add --judge bedrock:MODEL or openai:MODEL.")
        if name == "agentcore" and evaluator.method == "prompt":
            raise UsageError(
                f"AgentCore cannot run the prompt of {evaluator.id}. In its table, give it a `model` of its own, "
                "or the `agentcore_id` under which it is deployed."
            )
        caller = self._caller(f"the judge {name}")
        account = self.budget.accounts[evaluator.id]
        if name == "agentcore":
            return AgentCoreScorer(evaluator, caller, account, settings)
        service, _, model = name.partition(":")
        for extra in (LIBRARIES.get(evaluator.method), "openai" if service == "openai" else None):
            if extra and not find_spec(extra):
                import_extra(extra, extra)
        back_end = self._back_ends.setdefault(name, (OpenAIChat if service == "openai" else Bedrock)(model, settings))
        inference = {
            "max_tokens": settings.max_output_tokens,
            "temperature": settings.temperature,
            **evaluator.inference,
        }
        judge = ChatJudge(back_end, caller, account, inference)
        if evaluator.method in LIBRARIES:
            library = DeepEvalScorer if evaluator.method == "deepeval" else AutoEvalScorer
            return library(evaluator, judge, settings.max_transcript_chars)
        return PromptedScorer(evaluator, judge, settings.max_transcript_chars)
