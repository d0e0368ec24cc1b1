import json

import pytest

from support.scoring import Notes
from tracegrade.errors import UsageError
from tracegrade.evaluators.references import Scenario, ScenarioTurn, parse_references, read_references

STOCK = {
    "scenario_id": "stock",
    "turns": [{"input": "재고 있나요?", "expected_response": "Three"}],
    "expected_trajectory": ["stock"],
    "assertions": ["Checks stock"],
}
HELLO = {"scenario_id": "hello", "turns": [{"input": "Hi"}]}
EXPECTED = [
    Scenario(
        id="stock",
        turns=(ScenarioTurn("재고 있나요?", "Three"),),
        expected_trajectory=("stock",),
        assertions=("Checks stock",),
    ),
    Scenario(id="hello", turns=(ScenarioTurn("Hi"),)),
]
DATASET = json.dumps({"scenarios": [STOCK, HELLO]}, indent=2, ensure_ascii=False)
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in (STOCK, HELLO))


def read(tmp_path, content):
    path = tmp_path / "references.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_references([path])


def ground_truth(prompt):
    inline = {
        "assertions": [{"text": "Checks stock"}],
        "expectedTrajectory": {"toolNames": ["stock"]},
        "turns": [{"input": prompt, "expectedResponse": {"text": "Three"}}],
    }
    return {"sessionId": "s", "testScenarioId": "stock", "groundTruth": {"inline": inline}}


@pytest.mark.parametrize("text", [DATASET, LINES, f"\n{LINES}\n\n{LINES}", json.dumps([STOCK, HELLO])])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_however_it_is_saved(tmp_path, text, encoding, line_end):
    assert read(tmp_path, text.replace("\n", line_end).encode(encoding)) == EXPECTED


@pytest.mark.parametrize(
    "document",
    [
        [ground_truth({"prompt": "재고 있나요?"})],
        [ground_truth("재고 있나요?")],
        {"evaluationMetadata": {"sessionMetadata": [ground_truth("재고 있나요?")]}, "batchEvaluationName": "nightly"},
    ],
)
def test_ground_truth_means_the_same_as_the_dataset(document):
    (scenario,) = parse_references(document)
    assert (scenario.session_id, scenario.id, scenario.fingerprint) == ("s", "stock", EXPECTED[0].fingerprint)


def test_reference_inputs_of_one_session_are_merged():
    def entry(trace=None, **truth):
        return {"context": {"spanContext": {"sessionId": "s"} | ({"traceId": trace} if trace else {})}, **truth}

    entries = [
        entry(assertions=[{"text": "Checks stock"}], expectedTrajectory={"toolNames": []}),
        entry("AB" * 16, expectedResponse={"text": "Three"}),
        entry(expectedResponse={"text": "Bye"}),
    ]
    assert parse_references({"evaluationInput": {"sessionSpans": []}, "evaluationReferenceInputs": entries}) == [
        Scenario(
            session_id="s",
            expected_trajectory=(),
            assertions=("Checks stock",),
            responses_by_trace={"ab" * 16: "Three", None: "Bye"},
        )
    ]


def test_a_simulated_scenario():
    profile = {"context": "A shopper", "goal": "A refund"}
    (found,) = parse_references({"scenario_id": 7, "actor_profile": profile, "input": "Hi", "assertions": "Refunds"})
    assert found == Scenario(id="7", turns=(ScenarioTurn("Hi"),), assertions=("Refunds",), simulated=True)


def test_bare_prompts_share_one_session_unless_they_expect_something():
    (shared,) = parse_references([{"prompt": "One"}, {"prompt": "Two"}])
    assert [turn.prompt for turn in shared.turns] == ["One", "Two"]
    one, two = parse_references([{"prompt": "One", "expected_trajectory": []}, {"prompt": "Two"}])
    assert (one.expected_trajectory, two.expected_trajectory) == ((), None)
    assert one.id != two.id and "One" not in one.id


def test_keys_that_are_no_slip_are_announced():
    progress = Notes()
    extras = {"description": "", "tags": [], "name": "", "category": "", "exampleId": "", "notes": "", "version": 1}
    assert parse_references([HELLO | extras], "f", progress) == EXPECTED[1:]
    assert progress.notes == ["Ignoring these keys of f: category, description, exampleId, name, notes, tags, version"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([HELLO | {"expected_trajectroy": []}], "entry 1 .*\n.*Did you mean 'expected_trajectory'"),
        ([HELLO | {"expected_tools": []}], "Did you mean 'expected_trajectory'"),
        ([HELLO | {"trajectory": []}], "Did you mean 'expected_trajectory'"),
        ([HELLO | {"assertion": "x"}], "Did you mean 'assertions'"),
        ([STOCK, HELLO | {"turns": [{"input": "", "expected_respons": ""}]}], "entry 2 .*\n  turns.0: .*_response'"),
        ([{"sessionId": "s", "groundTruht": {}}], "Did you mean 'ground_truth'"),
        ([{"sessionId": "s", "groundTruth": {"inlne": {}}}], "expected the one key 'inline'"),
        ([{"sessionId": "s", "groundTruth": {"s3": {"uri": "s3://b/k"}}}], "'inline'"),
        ([HELLO | {"expected_trajectory": {"toolName": ["a"]}}], "expected the one key 'toolNames'"),
        ([HELLO | {"turns": [{"input": "Hi", "expected_trajectory": ["a"]}]}], "in the wrong place"),
        ([HELLO | {"turns": [{"input": "Hi", "assertions": ["a"]}]}], "in the wrong place"),
        ({"senarios": [HELLO]}, "Did you mean 'scenarios'"),
        ({"name": "suite", "senarios": [HELLO]}, "Did you mean 'scenarios'"),
        ([HELLO | {"expected_trajectory": "a,b"}], "expected_trajectory: Input should be a valid list"),
        ([HELLO | {"expected_trajectory": [" "]}], "expected_trajectory.0"),
        ([HELLO | {"expected_response": "Hello"}], "inside the turn"),
        ([HELLO, HELLO | {"assertions": ["x"]}], "scenario 'hello' is described twice"),
        ([{"session_id": "s", "expected_trajectory": [name]} for name in "ab"], "session 's' is described twice"),
        ([{"expected_trajectory": ["a"]}], "nothing ties this entry to a session"),
        (["Hi"], "expected an object"),
        ({"scenarios": []}, "holds no references"),
        ("", "holds no references"),
        (LINES + '{"scenario_id": "cut', "not valid JSON.*line 3"),
        ('{"scenario_id": "a", "turns": [], "scenario_id": "b"}', "the key 'scenario_id' twice"),
        ('{"scenario_id": "a\\ud83d"}', "half of a character"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param("[" * 900 + "]" * 900, "holds no references|too deeply", id="deep-but-parsed"),
        ('{"scenario_id": "café"}'.encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, content if isinstance(content, str | bytes) else json.dumps(content))


def test_a_missing_file(tmp_path):
    with pytest.raises(UsageError, match=r"cannot read the references in .*No such file"):
        read_references([tmp_path / "absent.json"])


def test_spacing_and_unicode_form_do_not_change_a_scenario():
    texts = ("Caf\u00e9 open?", " Cafe\u0301\u00a0open?\r\n", "Caf\u00e9 shut?")
    entries = [{"id": "a", "input": text, "expected_response": text, "assertions": [text]} for text in texts]
    one, same, other = (parse_references(entry)[0].fingerprint for entry in entries)
    assert one == same != other
