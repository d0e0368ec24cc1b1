"""The action's gate: run tracegrade, and write the job summary and the step's outputs.

It exits 0 whatever the verdict, so that the reports are uploaded first. The action's last step fails the job.
"""

import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

HEADLINES = {
    1: "**The gate failed.**",
    2: "**tracegrade was given wrong inputs or settings.** The job's log says which.",
    3: "**There is no verdict, so the gate did not pass.** The job's log says why.",
}
FAILED = "**tracegrade or a service failed.** The job's log says why."


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name}", "").strip()


def command(run: str, reports: Path) -> list[str]:
    named = {"against": given("BASELINE"), "references": given("REFERENCES"), "config": given("CONFIG")}
    return [
        str(Path(sys.executable).with_name("tracegrade")),
        "run",
        *shlex.split(given("ARGUMENTS")),
        *(f"--{flag}={value}" for flag, value in named.items() if value),
        f"--name={run}",
        f"--reports={reports}",
        *([] if given("CONTENT").lower() == "true" else ["--no-content"]),
        "--",
        *filter(None, map(str.strip, given("SOURCES").splitlines())),
    ]


def run_as_plain_text(arguments: list[str]) -> int:
    """Names from traces reach the log, and the runner would obey a line that starts with `::`."""
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    code = subprocess.run(arguments, stderr=subprocess.STDOUT, check=False).returncode
    print(f"\n::{resume}::", flush=True)
    return code if code >= 0 else 4


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def main() -> None:
    reports = Path(tempfile.mkdtemp(prefix="tracegrade-reports-", dir=os.environ["RUNNER_TEMP"]))
    run = f"{given('NAME')}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    try:
        arguments = command(run, reports)
    except ValueError as error:
        sys.exit(f"error: the input `arguments` cannot be split into words: {error}")
    code = run_as_plain_text(arguments)

    parts = [HEADLINES.get(code, FAILED)] if code else []
    if page := next(reports.glob("*/regression.md"), None) or next(reports.glob("*/baseline.md"), None):
        parts.append(page.read_text(encoding="utf-8"))
    summary = "\n\n".join(parts) + "\n"
    (reports / "summary.md").write_text(summary, encoding="utf-8")
    append("GITHUB_STEP_SUMMARY", summary)

    comparison, baseline = next(reports.glob("*/regression.json"), None), next(reports.glob("*/baseline.json"), None)
    outputs = {
        "exit-code": code,
        "verdict": json.loads(comparison.read_bytes())["verdict"] if comparison else "",
        "run": run if baseline else "",  # Without a report, the name may be one that tracegrade refused.
        "baseline-file": baseline or "",
        "reports": reports,
        "summary-file": reports / "summary.md",
    }
    append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


if __name__ == "__main__":
    main()
