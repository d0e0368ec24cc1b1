"""`ThirdParty.*`: the real DeepEval and AutoEvals libraries, whose model calls go through the chosen judge."""

import json
import os
import warnings
from collections.abc import Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

from tracegrade.errors import TracegradeError, import_extra
from tracegrade.evaluators.per_session.budget import CapReached
from tracegrade.evaluators.per_session.catalog import LIBRARIES, SessionEvaluator
from tracegrade.evaluators.per_session.judges.chat import ChatJudge
from tracegrade.evaluators.per_session.judges.protocol import NoVerdict, Prompt
from tracegrade.evaluators.per_session.score import Score
from tracegrade.evaluators.per_session.scorers.base import Request, Scorer, without_a_call, worst_score
from tracegrade.evaluators.per_session.session import Target
from tracegrade.evaluators.per_session.transcript import fair_share, without_middle
from tracegrade.evaluators.per_session.verdict_cache import verdict_key

PROMPT_BYTES = 2500  # A library's own wording in each call, for estimates.
_DEEPEVAL_OFFLINE = {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "DEEPEVAL_DISABLE_LEGACY_KEYFILE": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DEEPEVAL_FILE_SYSTEM": "READ_ONLY",
    "CONFIDENT_TRACING_ENABLED": "NO",
    "ERROR_REPORTING": "0",
}
_WITH_TOOLS = {"TaskCompletion", "GoalAccuracy", "ToolUse"}


class _LibraryScorer(Scorer):
    def __init__(self, evaluator: SessionEvaluator, judge: ChatJudge, max_chars: int) -> None:
        super().__init__(evaluator)
        self._judge, self._max_chars, self._name = judge, max_chars, evaluator.source.rpartition(".")[2]

    def prepare(self, target: Target) -> Score | Request:
        if score := without_a_call(self.evaluator, target):
            return score
        if not any(turn.answered for turn in target.turns):
            return worst_score(self.evaluator, "The agent gave no answer.")  # The libraries refuse an empty one.
        case, is_shortened = self._case(target)
        if self._name == "ToolUse" and not case["tools"]:
            return Score.skipped("The agent's declared tools were not recorded.")
        key = verdict_key(self.evaluator.source, self.evaluator.version, json.dumps(case), self._judge.identity)
        calls, size = self._calls(len(target.turns)), len(json.dumps(case))
        return Request(target, key, size=2 * size + calls * PROMPT_BYTES, calls=calls, is_shortened=is_shortened)

    def _case(self, target: Target) -> tuple[dict[str, Any], bool]:
        """What the library is shown, with its longest texts cut in the middle if they are too long together."""
        with_tools = self._name in _WITH_TOOLS
        turns = [(turn, turn.tool_calls if with_tools else ()) for turn in target.turns]
        texts = [
            text for turn, calls in turns for text in (turn.user_prompt, turn.response, *(c.result for c in calls))
        ]
        sizes = [len(text) for text in texts if text]
        width = fair_share(sizes, self._max_chars)

        def shown(text: str | None) -> str:
            # DeepEval takes this marker for a file to load.
            return without_middle(text or "(none)", max(width, 6)).replace("[DEEPEVAL:", "[DEEPEVAL :")

        agents = [agent for turn in target.turns for agent in turn.agents] if self._name == "ToolUse" else []
        return {
            "turns": [
                {
                    "input": shown(turn.user_prompt),
                    "output": shown(turn.response),
                    "calls": [[call.name, call.arguments, shown(call.result)] for call in calls],
                }
                for turn, calls in turns
            ],
            "tools": {tool.name: [tool.description, tool.parameters] for each in agents for tool in each.tools or ()},
        }, sum(sizes) > self._max_chars

    def score(self, requests: Sequence[Request], *, will_recur: bool) -> list[Score]:
        try:
            return [self._measure(self._case(requests[0].target)[0])]
        except NoVerdict, CapReached, TracegradeError:
            raise
        except Exception as error:
            raise NoVerdict(f"{LIBRARIES[self.evaluator.method]} failed: {type(error).__name__}: {error}") from error

    def _calls(self, turn_count: int) -> int:
        return 1

    def _measure(self, case: dict[str, Any]) -> Score:
        raise NotImplementedError


def _strict(schema: Any) -> Any:
    """As structured output needs it: closed objects with every property required. ValueError for an open map."""
    if isinstance(schema, list):
        return [_strict(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") != "object":
        return {key: _strict(value) for key, value in schema.items() if key != "default"}
    if "properties" not in schema:
        raise ValueError("an object without fixed properties")
    closed = {key: _strict(value) for key, value in schema.items()}
    return closed | {"required": list(schema["properties"]), "additionalProperties": False}


@cache
def _deepeval() -> SimpleNamespace:
    os.environ.update(_DEEPEVAL_OFFLINE)
    models, metrics, cases = (
        import_extra(f"deepeval.{part}", "deepeval") for part in ("models", "metrics", "test_case")
    )
    warnings.filterwarnings("ignore", ".*now scores in the same direction")

    class JudgeModel(models.DeepEvalBaseLLM):  # type: ignore[misc,name-defined]
        def __init__(self, judge: ChatJudge) -> None:
            self._judge = judge
            super().__init__(judge.account.judge)

        def load_model(self) -> None:
            return None

        def get_model_name(self) -> str:
            return self._judge.account.judge

        def generate_with_schema(self, prompt: str, schema: Any) -> Any:
            try:
                strict = _strict(schema.model_json_schema())
            except ValueError:
                strict = None
            # Left to itself, the library drops the verdicts that it cannot read and scores the rest.
            return schema.model_validate(self._judge.ask(Prompt(prompt, schema=strict)))

        def generate(self, prompt: str) -> str:
            return self._judge.say(Prompt(prompt))

        async def a_generate(self, prompt: str) -> str:
            return self.generate(prompt)

    return SimpleNamespace(JudgeModel=JudgeModel, metrics=metrics, cases=cases)


class DeepEvalScorer(_LibraryScorer):
    def open(self) -> None:
        _deepeval()
        self._judge.back_end.open()

    def _calls(self, turn_count: int) -> int:
        if self.evaluator.level == "session":
            return (1 if self._name in ("TurnRelevancy", "ConversationCompleteness") else 2) * turn_count + 1
        return {"TaskCompletion": 2, "Summarization": 7}.get(self._name, 3)

    def _measure(self, case: dict[str, Any]) -> Score:
        library = _deepeval()
        cases = library.cases

        def calls(turn: dict[str, Any]) -> list[Any]:
            return [
                cases.ToolCall(
                    name=name, output=result, input_parameters=given if isinstance(given, dict) else {"input": given}
                )
                for name, given, result in turn["calls"]
            ]

        if self.evaluator.level == "trace":
            (turn,) = case["turns"]
            test = cases.LLMTestCase(input=turn["input"], actual_output=turn["output"], tools_called=calls(turn))
        else:
            turns = []
            for turn in case["turns"]:
                turns.append(cases.Turn(role="user", content=turn["input"]))
                turns.append(cases.Turn(role="assistant", content=turn["output"], tools_called=calls(turn) or None))
            test = cases.ConversationalTestCase(turns=turns)
        tools = [
            cases.ToolCall(name=name, description=about, input_parameters=schema)
            for name, (about, schema) in case["tools"].items()
        ]
        metric = getattr(library.metrics, f"{self._name}Metric")(
            model=library.JudgeModel(self._judge),
            eval_mode="llm",  # Any other would send the text to DeepEval's own service.
            async_mode=False,
            **({"available_tools": tools} if tools else {}),
        )
        metric.measure(test, _show_indicator=False)
        # DeepEval now gives 1 for no bias or toxicity. AgentCore's ids stand for the share of violations.
        value = 1 - metric.score if self.evaluator.lower_is_better else metric.score
        return Score(value, metric.reason)


class AutoEvalScorer(_LibraryScorer):
    def open(self) -> None:
        self._library = import_extra("autoevals", "autoevals")
        self._judge.back_end.open()

    def _measure(self, case: dict[str, Any]) -> Score:
        (turn,) = case["turns"]
        result = getattr(self._library, self._name)(client=self._client(), model="judge").eval(
            turn["output"], input=turn["input"]
        )
        return Score(result.score, result.metadata.get("rationale"), result.metadata.get("choice"))

    def _client(self) -> Any:
        """Shaped like OpenAI's. With `complete` given, the library adds no Braintrust logging around it."""
        absent = SimpleNamespace(create=None)
        chat = SimpleNamespace(completions=SimpleNamespace(create=self._complete))
        openai = SimpleNamespace(chat=chat, responses=absent, embeddings=absent, moderations=absent)
        return self._library.oai.LLMClient(openai=openai, complete=self._complete)

    def _complete(self, *, messages: list[dict[str, str]], tools: list[dict[str, Any]], **_: Any) -> dict[str, Any]:
        """The library forces a tool call. Structured output says the same, and more models have it."""
        function = tools[0]["function"]
        question = "\n\n".join([*(message["content"] for message in messages), "Give the call's arguments as JSON."])
        arguments = json.dumps(self._judge.ask(Prompt(question, schema=_strict(function["parameters"]))))
        return {
            "choices": [{"message": {"tool_calls": [{"function": {"name": function["name"], "arguments": arguments}}]}}]
        }
