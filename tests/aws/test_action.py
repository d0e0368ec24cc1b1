"""The action's steps run here as the runner would run them, with GitHub's API on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

import tracegrade
from aws.servers import serving
from support.telemetry import Session, Tool, Turn, write_archive

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOWS = sorted((ROOT / "examples/workflows").glob("*.yml"))
MARKER = "private-marker"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


def run_step(step, context, **more):
    """Run a step's script, with `context` for its `${{ }}` expressions. Gives the process and the step's outputs."""
    temp = Path("runner").absolute()
    temp.mkdir(exist_ok=True)
    if not (venv := temp / "tracegrade-venv").exists():
        venv.symlink_to(sys.prefix)
    (temp / "output").write_text("")
    env = os.environ | {name: context[value.strip("${} ")] for name, value in step.get("env", {}).items()} | more
    env |= {"RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": ROOT, "PATH": f"{venv / 'bin'}{os.pathsep}{env['PATH']}"}
    env |= {"GITHUB_OUTPUT": temp / "output", "GITHUB_STEP_SUMMARY": temp / "summary"}
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=env, capture_output=True, text=True)
    return done, dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())


def step_named(steps, name):
    return next(step for step in steps if step.get("name") == name)


def gate(**inputs):
    given = {name: described.get("default") for name, described in ACTION["inputs"].items()} | inputs
    step = step_named(ACTION["runs"]["steps"], "Score and compare")
    done, outputs = run_step(step, {f"inputs.{name}": value for name, value in given.items()})
    assert done.returncode == 0, done.stderr
    return outputs | {"log": done.stdout}


def uploaded(outputs):
    return "".join(path.read_text() for path in Path(outputs["reports"]).rglob("*") if path.is_file())


def traffic(count, *, failing, start=None):
    turn = Turn(MARKER, MARKER, [Tool("get_order", {"id": MARKER}, MARKER, failed=failing)])
    return [Session([turn], scenario=f"case{n % 10}", start=start) for n in range(count)]


@pytest.mark.slow
def test_a_regression_fails_the_job_and_no_conversation_is_uploaded():
    awkward = "new traces; $(touch oops)"
    write_archive(Path("good"), traffic(30, failing=False))
    write_archive(Path(awkward), traffic(30, failing=True))
    first = gate(sources="good", content="true", name="first")
    assert (first["exit-code"], first["verdict"], MARKER in uploaded(first)) == ("0", "", True)

    second = gate(sources=f"{awkward}\n", baseline=first["baseline-file"], arguments="--strict")
    assert (second["exit-code"], second["verdict"]) == ("1", "regressed"), second["log"]
    assert list(Path(second["reports"]).glob("*/regression.html"))
    assert MARKER not in uploaded(second) + second["log"]
    assert "The gate failed" in Path("runner/summary").read_text()
    assert not Path("oops").exists()
    last, _ = run_step(ACTION["runs"]["steps"][-1], {"steps.gate.outputs.exit-code": second["exit-code"]})
    assert last.returncode == 1


@pytest.mark.slow
def test_a_wrong_input_fails_the_job_with_a_summary():
    outputs = gate(sources="nowhere")
    assert (outputs["exit-code"], outputs["run"]) == ("2", "")
    assert "wrong inputs" in Path(outputs["summary-file"]).read_text()
    assert re.fullmatch(r"::stop-commands::(\w+)\n.*nowhere does not exist.*\n::\1::\n", outputs["log"], re.S)


def comment(github, text):
    Path("summary.md").write_text(text)
    context = {"inputs.name": "gate", "inputs.github-token": MARKER, "github.event.pull_request.number": "7"}
    context["steps.gate.outputs.summary-file"] = "summary.md"
    runner = {"GITHUB_API_URL": github.url, "GITHUB_SERVER_URL": github.url, "GITHUB_REPOSITORY": "acme/shop"}
    step = step_named(ACTION["runs"]["steps"], "Comment on the pull request")
    return run_step(step, context, GITHUB_RUN_ID="1", **runner)[0]


def test_one_comment_is_kept_up_to_date():
    quoted = {"id": 0, "body": "<!-- tracegrade:gate --> pasted", "user": {"type": "User", "login": "someone"}}
    comments = [quoted, *({**quoted, "id": n, "body": "A remark"} for n in range(1, 130))]

    def api(request):
        assert request.headers["Authorization"] == f"Bearer {MARKER}"
        if request.path == "/user":
            return 403, {}
        if request.method == "GET":
            page = int(request.path.removeprefix("/repos/acme/shop/issues/7/comments?per_page=100&page="))
            return 200, comments[100 * page - 100 : 100 * page]
        if request.method == "POST":
            comments.append({"id": len(comments), "user": {"type": "Bot"}} | request.json)
        else:
            comments[int(request.path.removeprefix("/repos/acme/shop/issues/comments/"))] |= request.json
        return 200, {}

    with serving(api) as github:
        comment(github, "First")
        comment(github, "Second" + "." * 70_000)
    assert (len(comments), comments[0]["body"]) == (131, "<!-- tracegrade:gate --> pasted")
    assert comments[-1]["body"].startswith("<!-- tracegrade:gate -->\nSecond")
    assert len(comments[-1]["body"]) == 65_536


def test_a_token_that_may_not_comment_only_warns():
    with serving(lambda request: (403, {})) as github:
        done = comment(github, "Report")
    assert (done.returncode, done.stdout.startswith("::warning::"), MARKER in done.stdout) == (0, True, False)


@pytest.mark.parametrize("path", [ROOT / "action.yml", *WORKFLOWS], ids=lambda path: path.name)
def test_nothing_is_interpolated_into_a_script(path):
    described = yaml.safe_load(path.read_text())
    jobs = [described["runs"]] if "runs" in described else described["jobs"].values()
    assert not [step for job in jobs for step in job["steps"] if "${{" in step.get("run", "")]


@pytest.mark.slow
@needs("actionlint")
def test_the_workflows_pass_actionlint_against_the_real_action():
    Path(".git").mkdir()
    (folder := Path(".github/workflows")).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", ".")
    for path in WORKFLOWS:
        (folder / path.name).write_text(path.read_text().replace("uses: YOUR-ORG/tracegrade@main", "uses: ./"))
    # actionlint does not look inside an action, so its steps are given to it as a workflow too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    (folder / "action.yml").write_text(json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}))
    done = subprocess.run(["actionlint", *WORKFLOWS, *folder.iterdir()], capture_output=True, text=True)
    assert (len(WORKFLOWS), done.returncode) == (5, 0), done.stdout + done.stderr


@pytest.mark.slow
@needs("cfn-lint")
def test_the_template_passes_cfn_lint():
    done = subprocess.run(["cfn-lint", ROOT / "infra/tracegrade.yaml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
@needs("aws")
def test_the_nightly_workflow_remembers_earlier_nights_on_empty_runners(connect, logs, tmp_path, monkeypatch):
    steps = yaml.safe_load((ROOT / "examples/workflows/nightly.yml").read_text())["jobs"]["nightly"]["steps"]
    s3, today = connect("s3"), datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    s3.create_bucket(Bucket="nights")
    verdicts = []
    for night, failing in enumerate([False, True, True]):
        day = today - timedelta(days=5 - night)
        export = write_archive(
            tmp_path / f"day{night}", traffic(40, failing=failing, start=day + timedelta(hours=12)), seed=str(night)
        )
        s3.upload_file(str(export / "spans.jsonl"), "nights", f"archive/{day:%Y/%m/%d}/12/spans")
        (tmp_path / f"runner{night}").mkdir()
        monkeypatch.chdir(tmp_path / f"runner{night}")

        restored, outputs = run_step(step_named(steps, "Restore the store"), {}, BUCKET="nights")
        assert re.fullmatch(r"--since [\d-]{10} --until [\d-]{10}", outputs["window"]), restored.stderr
        arguments = f"--series nightly --since {day:%F} --until {day + timedelta(days=1):%F}"
        scored = gate(sources="s3://nights/archive/", baseline="previous" if night else "", arguments=arguments)
        verdicts.append((scored["exit-code"], scored["verdict"]))
        context = {"steps.score.outputs.run": scored["run"], "vars.TRACEGRADE_SCORES_LOG_GROUP": "scores"}
        for name in ("Keep the store", "Publish the scores"):
            done, _ = run_step(step_named(steps, name), context, BUCKET="nights")
            assert done.returncode == 0, done.stderr + scored["log"]

    assert verdicts == [("0", ""), ("1", "regressed"), ("1", "regressed")]
    assert tracegrade.sql("select count(*) from turns group by run").rows() == [(40,)] * 3
    kept = {each["Key"].split("/")[1] for each in s3.list_objects_v2(Bucket="nights", Prefix="store/")["Contents"]}
    assert {"runs", "built"} <= kept
    assert "staged" not in kept
