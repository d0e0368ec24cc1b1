import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import tracegrade
from support.judge_server import check_shape
from support.judging import OPENAI, numbered_sessions, settings_of
from support.telemetry import Session, Tool, Turn, records
from tracegrade.api.evaluate import InvalidRequestError
from tracegrade.cli.main import app

SPANS = list(records([Session([Turn("Any left?", "Three", [Tool("stock")]), Turn("Sure?", crashed=True)], id="s")]))
FIRST, LAST = SPANS[0]["traceId"], SPANS[-1]["traceId"]
INPUT = {"evaluationInput": {"sessionSpans": SPANS}}


def reference(session="s", trace=None, **truth):
    return {"context": {"spanContext": {"sessionId": session, **({"traceId": trace} if trace else {})}}, **truth}


def test_a_request_gets_the_evaluate_apis_response(server):
    request = INPUT | {
        "evaluatorId": "Builtin.Correctness",
        "evaluationTarget": {"traceIds": [FIRST]},
        "evaluationReferenceInputs": [reference(trace=FIRST, expectedResponse={"text": "Three left"})],
    }
    check_shape("bedrock-agentcore", "Evaluate", request)
    response = tracegrade.evaluate(**request, judge=OPENAI)
    check_shape("bedrock-agentcore", "Evaluate", response, "output")
    (result,) = response["evaluationResults"]
    assert result == {
        "evaluatorArn": "arn:aws:bedrock-agentcore:::evaluator/Builtin.Correctness",
        "evaluatorId": "Builtin.Correctness",
        "evaluatorName": "Builtin.Correctness",
        "context": {"spanContext": {"sessionId": "s", "traceId": FIRST}},
        "value": 1,
        "label": "CORRECT",
        "explanation": "Because.",
        "tokenUsage": {"inputTokens": 300, "outputTokens": 40, "totalTokens": 340},
    }
    assert tracegrade.evaluate(request, judge=OPENAI)["evaluationResults"][0]["value"] == 1
    assert len(server.requests) == 1 and not list(Path(".tracegrade/staged").iterdir())


def test_the_command_reads_a_file_and_needs_no_judge_for_a_trajectory():
    truth = [reference(expectedTrajectory={"toolNames": ["stock"]})]
    Path("request.json").write_text(json.dumps(INPUT | {"evaluationReferenceInputs": truth}), "utf-8-sig")
    result = CliRunner().invoke(
        app, ["evaluate", "request.json", "--evaluator", "TrajectoryExactOrderMatch", "--evaluator", "TurnAnswered"]
    )
    assert result.exit_code == 0 and not Path(".tracegrade").exists()
    assert [each["value"] for each in json.loads(result.stdout)["evaluationResults"]] == [1, 0, 1]


@pytest.mark.slow
def test_a_custom_evaluator_answers_to_agentcores_id(server):
    scale = [{"label": "A"}, {"label": "B"}]
    table = {
        "level": "trace",
        "instructions": "{assistant_turn}",
        "dimensions": {"tone": {"instructions": "?", "scale": scale}},
    }
    response = tracegrade.evaluate(
        INPUT, evaluatorId="style-abcde12345", config=settings_of(own={"style": table}, sample="1%")
    )
    first, last = response["evaluationResults"]
    assert (first["evaluationDimensionName"], first["label"], "value" in first) == ("tone", "B", False)
    assert (last["errorCode"], last["context"]["spanContext"]["traceId"]) == ("NotApplicable", LAST)


def test_a_bare_list_of_spans_is_a_request():
    Path("spans.json").write_text(json.dumps(SPANS))
    response = tracegrade.evaluate("spans.json", evaluators=["TurnAnswered"])
    assert [each["value"] for each in response["evaluationResults"]] == [1, 0]


def test_spans_of_several_sessions_are_refused_by_name():
    with pytest.raises(InvalidRequestError, match="2 sessions: s00, s01"):
        tracegrade.evaluate(evaluatorId="NoLoop", evaluationInput={"sessionSpans": list(records(numbered_sessions(2)))})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"evaluationInput": {"sessionSpans": [{"hello": 1}]}}, "no turn"),
        ({"evaluationInput": {"sessionSpans": []}}, "sessionSpans"),
        ({"evaluationTraget": {}}, "Did you mean 'evaluationTarget'"),
        ({"evaluationTarget": {"traceIds": ["f" * 32]}}, "no turn of the session: f{32}"),
        ({"evaluationTarget": {"spanIds": ["f" * 16]}}, "trace level, so it takes no spanIds"),
        ({"evaluationReferenceInputs": [reference("other", assertions=[{"text": "a"}])]}, "session other, not for s"),
        ({"evaluatorId": "Builtin.TrajectoryInOrderMatch"}, "needs an expectedTrajectory"),
        ({"evaluatorId": None}, "no evaluatorId"),
    ],
)
def test_a_wrong_request_is_a_validation_error(change, message):
    with pytest.raises(InvalidRequestError, match=message):
        tracegrade.evaluate(INPUT | {"evaluatorId": "Check.TurnAnswered"} | change)
