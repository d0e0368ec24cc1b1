"""The forms that one entry of a references file can take."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationInfo, model_validator

from tracegrade.errors import suggestion
from tracegrade.evaluators.references.scenario import Scenario, ScenarioTurn, id_for_prompts

_EXPECTATIONS = {"turns", "assertions", "expectedtrajectory", "expectedresponse"}


def fold(key: str) -> str:
    """AWS writes the same keys in snake case in one place and camel case in another."""
    return key.replace("_", "").replace("-", "").replace(" ", "").casefold()


def _inside(key: str) -> BeforeValidator:
    """The API wraps values that the SDK gives bare: `{"text": ...}`, `{"toolNames": [...]}`, `{"inline": ...}`."""

    def unwrap(given: Any) -> Any:
        if isinstance(given, dict) and len(given) == 1 and fold(next(iter(given))) == fold(key):
            return next(iter(given.values()))
        if isinstance(given, dict) and not (key == "inline" and _EXPECTATIONS.issuperset(map(fold, given))):
            raise ValueError(f"expected the one key {key!r}, found {list(given)}")
        return given

    return BeforeValidator(unwrap)


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Text = Annotated[str, _inside("text")]
Input = str | dict[str, Any]
Assertions = Annotated[list[Text], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class Form(BaseModel):
    """A key that looks like a slip is an error. Any other unknown key joins the context's set, to be announced."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)
    synonyms: ClassVar[dict[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            raise ValueError("expected an object, in braces")
        names, ignored = _spelling(cls, tuple(given))
        if ignored and info.context is not None:
            info.context.update(ignored)
        return dict(zip(names, given.values(), strict=True))


@lru_cache(maxsize=1024)
def _spelling(form: type[Form], keys: tuple[str, ...]) -> tuple[list[str], list[str]]:
    known = {fold(name): name for name in form.model_fields} | form.synonyms
    names = [known.get(fold(key), key) for key in keys]
    if repeated := [key for key, name in zip(keys, names, strict=True) if names.count(name) > 1]:
        raise ValueError(f"{' and '.join(map(repr, repeated))} mean the same. Keep one")
    unknown = [name for name in names if name not in form.model_fields]
    for key in unknown:
        if fold(key) in _EXPECTATIONS:
            raise ValueError(f"{key!r} is in the wrong place. The keys here are: {', '.join(form.model_fields)}")
        if hint := suggestion(key, [name for name in form.model_fields if name not in names]):
            raise ValueError(f"unknown key {key!r}.{hint}")
        if key.casefold().startswith("expected"):
            raise ValueError(f"{key!r} cannot be checked here. The keys are: {', '.join(form.model_fields)}")
    return names, unknown


class Turn(Form):
    synonyms = {"prompt": "input"}
    input: Input | None = None
    expected_response: Text | None = None


class Expectations(Form):
    expected_trajectory: Annotated[list[Name], _inside("toolNames")] | None = None
    assertions: Assertions | None = None

    def scenario_with(self, turns: Iterable[Turn] = (), **fields: Any) -> Scenario:
        return Scenario(
            turns=tuple(ScenarioTurn(turn.input, turn.expected_response or None) for turn in turns),
            expected_trajectory=None if self.expected_trajectory is None else tuple(self.expected_trajectory),
            assertions=tuple(filter(str.strip, self.assertions or ())),
            **fields,
        )


class DatasetScenario(Expectations):
    """A scenario of the SDK's runner or a managed dataset, or a bare prompt with its expectations."""

    synonyms = {"id": "scenario_id", "testscenarioid": "scenario_id", "prompt": "input"}
    scenario_id: Name | None = None
    session_id: Name | None = None
    turns: list[Turn] | None = None
    input: Input | None = None
    expected_response: Text | None = None
    actor_profile: dict[str, Any] | None = None
    max_turns: int | None = None
    metadata: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.turns and self.input is not None:
            raise ValueError("give `turns` or `input`, not both")
        if self.turns and self.expected_response:
            raise ValueError("put `expected_response` inside the turn that it answers")
        if not (self.scenario_id or self.session_id or self.input or (self.turns and self.turns[0].input)):
            raise ValueError(
                "nothing ties this entry to a session. Give it a scenario_id, a session_id or an input; "
                'or, if it holds the entries, name its list "scenarios"'
            )
        return self

    def scenario(self) -> Scenario:
        turns = self.turns or []
        if self.input is not None:
            turns = [Turn.model_construct(input=self.input, expected_response=self.expected_response)]
        unnamed = None if self.session_id else id_for_prompts([ScenarioTurn(turn.input).prompt for turn in turns])
        return self.scenario_with(
            turns,
            id=self.scenario_id or unnamed,
            session_id=self.session_id,
            responses_by_trace={None: self.expected_response} if self.expected_response and not turns else {},
            simulated=self.actor_profile is not None,
            metadata=self.metadata or {},
        )


class GroundTruth(Expectations):
    turns: list[Turn] | None = None


class SessionMetadata(Form):
    """An entry of the CLI's `--ground-truth` file, or of a batch evaluation's `sessionMetadata`."""

    synonyms = {"scenarioid": "test_scenario_id"}
    session_id: Name
    test_scenario_id: Name | None = None
    ground_truth: Annotated[GroundTruth, _inside("inline")] | None = None
    metadata: dict[str, Any] | None = None

    def scenario(self) -> Scenario:
        truth = self.ground_truth or GroundTruth.model_construct()
        return truth.scenario_with(
            truth.turns or (), id=self.test_scenario_id, session_id=self.session_id, metadata=self.metadata or {}
        )


class SpanContext(Form):
    session_id: Name
    trace_id: Name | None = None
    span_id: Name | None = None


class Context(Form):
    span_context: SpanContext


class ReferenceInput(Expectations):
    """An entry of an Evaluate request's `evaluationReferenceInputs`. Several can describe one session."""

    context: Context
    expected_response: Text | None = None

    def scenario(self) -> Scenario:
        target = self.context.span_context
        trace_id = target.trace_id and target.trace_id.lower().removeprefix("0x")
        responses = {trace_id: self.expected_response} if self.expected_response else {}
        return self.scenario_with(session_id=target.session_id, responses_by_trace=responses)


def form_of(entry: object) -> type[DatasetScenario | SessionMetadata | ReferenceInput]:
    return _form_with(tuple(entry)) if isinstance(entry, dict) else DatasetScenario


@lru_cache(maxsize=1024)
def _form_with(keys: tuple[str, ...]) -> type[DatasetScenario | SessionMetadata | ReferenceInput]:
    folded = set(map(fold, keys))
    if "context" in folded and folded.isdisjoint({"scenarioid", "sessionid", "id", "turns", "input", "prompt"}):
        return ReferenceInput
    return SessionMetadata if any(suggestion(key, ["groundtruth"]) for key in folded) else DatasetScenario
