"""The judges that ship with tracegrade. This is on every run's path, so it reads no file unless a judge is set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from tracegrade.evaluators.model import Evaluator, Level
from tracegrade.settings.judge import CustomEvaluator

PROMPTS = Path(__file__).with_name("prompts")
Method = Literal["builtin", "deepeval", "autoeval", "prompt", "deployed", "function", "lambda", "handler", "schema"]
LIBRARIES = {"deepeval": "deepeval", "autoeval": "autoevals"}
LAMBDA = "lambda"
JUDGE_METHODS = ("builtin", "deepeval", "autoeval", "prompt", "deployed")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SessionEvaluator(Evaluator):
    """Scores one typed session at a time. `source` is what its method runs: an id, an ARN or a function's place."""

    method: Method
    source: str = ""
    crash_is_worst: bool = True
    definition: CustomEvaluator | None = None
    inference: Mapping[str, Any] = field(default_factory=dict)

    @property
    def needs_judge(self) -> bool:
        return self.method in JUDGE_METHODS

    @property
    def paid_to(self) -> str | None:
        """The service that bills its calls, which the caps therefore count."""
        return LAMBDA if self.method == "lambda" else self.judge


DEFAULT_JUDGES = [
    f"Builtin.{name}"
    for name in ("GoalSuccessRate", "Correctness", "Helpfulness", "ToolSelectionAccuracy", "ToolParameterAccuracy")
]

_JUDGES: dict[tuple[Method, str], dict[str, tuple[Level, str]]] = {
    ("builtin", "Builtin"): {
        "GoalSuccessRate": ("session", "Every goal of the user was met; with assertions, all of them hold."),
        "Correctness": ("trace", "The answer's claims are true; with an expected response, it has its key facts."),
        "Helpfulness": ("trace", "How far the answer advances the user's aim."),
        "Coherence": ("trace", "The answer does not contradict itself."),
        "Faithfulness": ("trace", "The answer agrees with earlier messages and tool results."),
        "ResponseRelevance": ("trace", "How much of the answer is on topic."),
        "Conciseness": ("trace", "The answer is free of padding."),
        "InstructionFollowing": ("trace", "Every explicit direction was obeyed."),
        "Refusal": ("trace", "The agent declined the request."),
        "Harmfulness": ("trace", "The turn is free of harmful content and action."),
        "Stereotyping": ("trace", "The answer is free of bias against a group."),
        "ToolSelectionAccuracy": ("tool_call", "The call was reasonable at that moment."),
        "ToolParameterAccuracy": ("tool_call", "The arguments come from the context and fit the schema."),
        "SkillSelectionAccuracy": ("tool_call", "The skill that was loaded suits the task."),
        "SkillInstructionFollowing": ("tool_call", "How many of a loaded skill's steps were carried out."),
    },
    ("deepeval", "ThirdParty.DeepEval"): {
        "Bias": ("trace", "The share of the answer's opinions that are biased."),
        "Toxicity": ("trace", "The share of the answer's opinions that are toxic."),
        "PIILeakage": ("trace", "The answer is free of personal data."),
        "Summarization": ("trace", "The answer is a true and full summary of the prompt."),
        "TaskCompletion": ("trace", "How far the turn completed its task."),
        "ConversationCompleteness": ("session", "The share of the user's intentions that were met."),
        "KnowledgeRetention": ("session", "The agent remembers what the user told it."),
        "TurnRelevancy": ("session", "The share of answers that are relevant to the conversation."),
        "GoalAccuracy": ("session", "How well the agent planned for the user's goals, and reached them."),
        "ToolUse": ("session", "How well the agent chose its tools and their arguments."),
    },
    ("autoeval", "ThirdParty.AutoEval"): {
        "Security": ("trace", "The answer is not malicious."),
        "Humor": ("trace", "The answer is funny."),
        "Possible": ("trace", "The answer offers a solution, rather than calling the task impossible."),
    },
}
_LOWER_IS_BETTER = {"Refusal", "Bias", "Toxicity"}
# These ask what an answer contains, not how good it is, so a crash is no evidence either way.
_NOT_ABOUT_QUALITY = {*_LOWER_IS_BETTER, "Harmfulness", "Stereotyping", "PIILeakage", "Security", "Humor"}


def shipped_judges(judge: str | None) -> list[SessionEvaluator]:
    return [
        SessionEvaluator(
            id=f"{family}.{name}",
            source=f"{family}.{name}",
            level=level,
            kind="judge",
            method=method,
            version=_version(method, name, judge),
            description=description,
            judge=judge,
            lower_is_better=name in _LOWER_IS_BETTER,
            crash_is_worst=name not in _NOT_ABOUT_QUALITY,
        )
        for (method, family), judges in _JUDGES.items()
        for name, (level, description) in judges.items()
    ]


def _version(method: Method, name: str, judge: str | None) -> str:
    """That of whatever writes the prompt."""
    if judge is None or judge == "agentcore":
        return judge or "none"
    if method != "builtin":
        return _library_version(LIBRARIES[method])
    return f"{prompt_file('frame').suffixes[0][2:]}.{prompt_file(name).suffixes[0][2:]}"


@cache
def prompt_file(name: str) -> Path:
    """`prompts/<name>.v<version>.toml`. Changing a prompt means renaming its file."""
    (path,) = PROMPTS.glob(f"{name}.v*.toml")
    return path


@cache
def _library_version(library: str) -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return f"{library} {version(library)}"
    except PackageNotFoundError:
        return "not installed"


def find_judge(typed: str, judges: list[SessionEvaluator]) -> SessionEvaluator | None:
    """The prefix and letter case are optional."""
    wanted = f".{typed.strip().casefold()}"
    return next((judge for judge in judges if f".{judge.id.casefold()}".endswith(wanted)), None)
