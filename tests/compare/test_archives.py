"""From trace archives to causes and baseline files."""

import json
import random
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import tracegrade
from support.telemetry import Evaluation, Session, Tool, Turn, object_schema, records, write_archive, write_records
from tracegrade.compare import Snapshot, baseline_bytes, fingerprint
from tracegrade.errors import UsageError
from tracegrade.settings import Settings

SERVICES = ("skip", "fail", "loop", "argument", "model", "prompt", "schema", "withdrawn", "crash", "same")


def session(service, number, faulty):
    """One of ten agents. Each but the last gets a fault of its own."""
    fault = service if faulty else None
    arguments = {"order": "PRIVATE-argument", "private@example.com": 1} | ({} if fault == "argument" else {"zip": 1})
    track = Tool("track", arguments, "PRIVATE-result", failed=fault == "fail")
    tools = [Tool("find"), *[track] * {"skip": 0, "loop": 3}.get(fault, 1)]
    declared = {"find": {}, "track": object_schema(order="string") if fault == "schema" else {}, "refund": {}}
    return Session(
        [Turn(f"PRIVATE-prompt {number}", "PRIVATE-answer", tools, crashed=fault == "crash")],
        service=service,
        model="new-model" if fault == "model" else "gpt-4o-mini",
        system_prompt="PRIVATE-system, edited" if fault == "prompt" else "PRIVATE-system",
        declared_tools={name: schema for name, schema in declared.items() if (name, fault) != ("refund", "withdrawn")},
        evaluations=[Evaluation("success", 1, "Yes", "PRIVATE-explanation")],
        attributes={"app/intent": f"intent{number % 2}", "user.id": "PRIVATE-user", "note": "PRIVATE-note " * 9},
    )


def sessions(faulty):
    return [session(service, number, faulty) for service in SERVICES for number in range(20)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archives")
    for name in ("before", "after"):
        archive = write_archive(folder / name, sessions(faulty=name == "after"), seed=name)
        made = tracegrade.run(archive, name=name, store=folder / "store", report=False)
        with made.run.connect() as db:
            (folder / f"{name}.json").write_bytes(baseline_bytes(db, made.run.manifest, Settings()))
    return folder


@pytest.fixture(scope="module")
def comparison(folder):
    return tracegrade.compare("before", "after", store=folder / "store", report=False)


def test_each_fault_is_its_services_only_cause(comparison):
    found = [(c.service, c.kind, c.subject, c.baseline_rate, c.candidate_rate) for c in comparison.causes]
    assert sorted(found) == [
        ("argument", "argument_missing", "track", 0, 1),
        ("crash", "turn_unanswered", "agent", 0, 1),
        ("fail", "tool_failed", "track", 0, 1),
        ("loop", "tool_repeated", "track", 0, 1),
        ("model", "model", "new-model", 0, 1),
        ("prompt", "system_prompt", fingerprint("PRIVATE-system, edited"), 0, 1),
        ("schema", "tool_schema", "track", 0, 1),
        ("skip", "tool_used", "track", 1, 0),
        ("withdrawn", "tool_declared", "refund", 1, 0),
    ]
    by_service = {cause.service: cause for cause in comparison.causes}
    assert by_service["argument"].detail == "zip"
    assert by_service["model"].replaces == "gpt-4o-mini"
    assert by_service["prompt"].replaces == fingerprint("PRIVATE-system")
    assert all(len(cause.baseline_examples) == len(cause.candidate_examples) == 3 for cause in comparison.causes)


def test_the_checks_gate_and_sessions_pair_on_their_first_prompt(comparison):
    assert (comparison.paired, comparison.exit_code) == (True, 1)
    assert {each.service for each in comparison.services if each.verdict == "regressed"} == {"fail", "loop", "crash"}
    success = next(change for change in comparison.evaluators if change.evaluator == "success")
    assert [(each.label, each.baseline, each.candidate) for each in success.labels] == [("Yes", 20, 20)]


def test_baseline_files_give_the_comparison_of_their_runs(folder, comparison):
    assert tracegrade.compare(folder / "before.json", folder / "after.json", report=False) == comparison


def test_no_conversation_text_is_in_a_baseline_file_or_a_result(folder, comparison):
    for text in ((folder / "after.json").read_text(), json.dumps(comparison.to_dict())):
        assert "private" not in text.lower()


@pytest.mark.slow
def test_the_order_of_records_does_not_change_a_baseline_file(folder, tmp_path):
    rows = list(records(sessions(faulty=True), seed="spans.jsonlafter"))
    random.Random(0).shuffle(rows)
    write_records(tmp_path / "export/1.jsonl", rows[:500])
    write_records(tmp_path / "export/2.jsonl", rows[500:])
    made = tracegrade.run(tmp_path / "export")
    assert (made.report_folder / "baseline.json").read_bytes() == (folder / "after.json").read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_file_saved_by_an_editor_reads_the_same(folder, tmp_path, encoding):
    text = json.dumps(json.loads((folder / "before.json").read_bytes()), indent=2, sort_keys=True)
    (tmp_path / "baseline.json").write_text(text, encoding=encoding, newline="\r\n")
    saved, clean = Snapshot.read(tmp_path / "baseline.json"), Snapshot.read(folder / "before.json")
    assert repr(replace(saved, name="")) == repr(replace(clean, name=""))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "is not valid JSON"),
        (lambda text: "", "is not valid JSON"),
        (lambda text: "<<<<<<< HEAD\n" + text, "is not valid JSON"),
        (lambda text: '{"mean": 1}', "is not a tracegrade baseline file"),
        (lambda text: "[]", "is not a tracegrade baseline file"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "has format 2"),
        (lambda text: text.replace('"turns": [1,', '"turns": ['), "differ in length"),
        (lambda text: text.replace('"turns": [1,', '"turns": ["one",'), r"damaged \(sessions.turns.0"),
        (lambda text: text.replace('"marks": [', '"marks": [["model","m",null,[200]],'), "does not list"),
        (lambda text: text.replace('"marks": [', '"marks": "eJw", "x": ['), "marks: it cannot be unpacked"),
        (lambda text: text.replace('"marks": [', '"marks": [["tools","{",null,[0]],'), "damaged"),
    ],
)
def test_a_broken_or_foreign_baseline_file_gets_a_clear_error(folder, tmp_path, damage, message):
    (tmp_path / "baseline.json").write_text(damage((folder / "before.json").read_text()))
    with pytest.raises(UsageError, match=message):
        tracegrade.compare("baseline.json", folder / "after.json")


@pytest.mark.slow
def test_attributes_slice_and_long_or_personal_ones_are_hashed(folder):
    settings = Settings(gate={"by": ["app/intent", "note", "model", "absent"], "user": "user.id"})
    found = tracegrade.compare("before", "after", store=folder / "store", config=settings, report=False)
    worse = {(each.by, each.value) for each in found.slices if each.worse and each.service == "crash"}
    assert {("app/intent", "intent0"), ("app/intent", "intent1"), ("model", "gpt-4o-mini")} < worse
    assert "No span of the baseline has the attribute absent." in found.warnings
    assert "private" not in json.dumps(found.to_dict()).lower()


def test_a_side_that_lacks_an_attribute_says_what_to_do(folder, tmp_path):
    with pytest.raises(UsageError, match=r"does not hold 'app/intent'\. Write it again"):
        tracegrade.compare(folder / "before.json", folder / "after.json", by=["app/intent"])
    shutil.copytree(folder / "store", tmp_path / "copy", ignore=shutil.ignore_patterns("staged"))
    with pytest.raises(UsageError, match="Load the archive again"):
        tracegrade.compare("before", "after", store="copy", by=["app/intent"])
    found = tracegrade.compare("before", "after", store="copy", by=["model"], services=["crash"], report=False)
    assert (found.verdict, found.candidate.sessions) == ("regressed", 20)


def test_mistakes_in_naming_the_sides(folder):
    with pytest.raises(UsageError, match="Did you mean 'before'"):
        tracegrade.compare("befor", "after", store=folder / "store")
    with pytest.raises(UsageError, match="--since can change only a side that is an archive"):
        tracegrade.compare(folder / "before.json", folder / "after.json", since="24h")
    with pytest.raises(UsageError, match="--against takes a run"):
        tracegrade.run(folder / "after", against=folder / "before")


def test_writing_a_baseline_file_imports_no_numerical_library(folder):
    script = """
import pathlib, sys
from tracegrade.compare import baseline_bytes, score_history
from tracegrade.settings import Settings
from tracegrade.store import Store
run = Store(pathlib.Path(sys.argv[1])).run("after")
baseline_bytes(run.connect(), run.manifest, Settings())
print(len(score_history(run.store, run)) > 0, {"numpy", "scipy", "polars", "pyarrow"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, folder / "store"], text=True) == "True set()\n"


@pytest.mark.slow
def test_credentials_in_names_are_masked_and_the_names_still_match(tmp_path):
    first, second = "AKIASECRETAAAAAAAAAA", "AKIASECRETBBBBBBBBBB"
    for name in ("old", "new"):
        made = [
            Session(
                [Turn(tools=[Tool(key, {key: 1}, failed=(name, key) == ("new", second))])],
                scenario=f"{key}-{number % 6}",
                service=key,
                model=key,
                declared_tools={key: {}},
                evaluations=[Evaluation(key, 1, key)],
                attributes={"tenant": key},
            )
            for key in (first, second)
            for number in range(18)
        ]
        tracegrade.run(write_archive(tmp_path / "in" / name, made, seed=name), name=name, by=["tenant"])
    files = [tmp_path / "reports" / name / "baseline.json" for name in ("old", "new")]
    assert "SECRET" not in files[0].read_text() + files[1].read_text()

    found = tracegrade.compare(files[0], "new", report=False)
    assert [(each.scenarios, each.verdict == "regressed") for each in found.services] in (
        [(6, False), (6, True)],
        [(6, True), (6, False)],
    )
    settings = Settings(gate={"must_pass": [f"{first}-0"], "evaluators": [first]}, scoring={"minimums": {first: 1}})
    narrowed = tracegrade.compare(*files, services=[first], config=settings, report=False)
    assert (narrowed.candidate.sessions, [rule.verdict for rule in narrowed.rules]) == (18, ["passed", "passed"])


@pytest.mark.slow
def test_a_large_runs_file_is_small_and_gives_the_same_figures(tmp_path):
    for name in ("old", "new"):
        rng = random.Random(name)
        made = [
            Session(
                [Turn(f"{name} {n}", tools=[Tool("track", failed=rng.random() < rate)], model_seconds=rng.random())]
            )
            for n, rate in enumerate([0.02 if name == "old" else 0.1] * 2500)
        ]
        tracegrade.run(write_archive(tmp_path / "in" / name, made, seed=name), name=name)
    files = [tmp_path / "reports" / name / "baseline.json" for name in ("old", "new")]
    assert files[0].stat().st_size < 100_000

    stored, filed = (tracegrade.compare(*sides, report=False) for sides in (("old", "new"), files))
    assert replace(stored, causes=()) == replace(filed, causes=()) and stored.verdict == "regressed"
    (cause,) = filed.causes
    failed = tracegrade.sql("select session_id from tool_calls where failed and run = 'new'")["session_id"]
    assert (cause.z, len(set(cause.candidate_examples) & set(failed))) == (stored.causes[0].z, 3)
    means = dict(tracegrade.sql("select evaluator, mean from summary where run = 'old'").rows())
    for change in filed.evaluators:
        assert change.baseline == pytest.approx(means[change.evaluator])
    assert "Session ids in both runs: at least 834." in tracegrade.compare(files[0], "old", report=False).warnings[-1]
