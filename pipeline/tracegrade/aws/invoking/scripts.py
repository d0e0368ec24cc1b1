"""What `invoke` takes from a dataset, and the references that it leaves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from tracegrade.errors import UsageError, suggestion
from tracegrade.evaluators.references import Scenario, read_references
from tracegrade.progress import Progress

_METADATA = ("test_user", "expected_status")


@dataclass(frozen=True)
class Script:
    scenario: Scenario
    scenario_id: str
    inputs: list[str | dict[str, Any]]
    user: str | None
    expected_status: int | None


def read_scripts(dataset: Path, default_user: str | None, progress: Progress) -> list[Script]:
    """One for each scenario. References that an earlier `invoke` left name each scenario once for every trial."""
    scripts = (_script(scenario, default_user) for scenario in read_references([dataset], progress))
    return list({script.scenario_id: script for script in scripts}.values())


def _script(scenario: Scenario, default_user: str | None) -> Script:
    name, metadata = scenario.id or scenario.session_id or "", scenario.metadata
    inputs = [turn.input for turn in scenario.turns if turn.input is not None]
    if scenario.simulated:
        raise UsageError(f"the scenario {name!r} needs a simulated user, which invoke does not play. Give it `turns`.")
    if not inputs or len(inputs) < len(scenario.turns):
        raise UsageError(f"the scenario {name!r} cannot be played: it needs `turns`, each with an `input`.")
    for key in metadata.keys() - _METADATA:  # A slip here would test the wrong user, and pass.
        if (hint := suggestion(key, _METADATA)) and re.sub("[^a-z]", "", key.lower()).endswith(
            ("user", "users", "status")
        ):
            raise UsageError(f"the scenario {name!r} has the metadata key {key!r}.{hint}")
    user, status = metadata.get("test_user") or default_user, metadata.get("expected_status")
    if user is not None and not re.fullmatch(r"[A-Za-z0-9_+=.@-]+", str(user)):
        raise UsageError(f"{user!r} cannot name a test user. Use letters, digits and _ + = . @ -")
    if status is not None and not re.fullmatch(r"4\d\d", str(status)):
        raise UsageError(f"the scenario {name!r} has expected_status {status!r}. Give a refusal, such as 403.")
    return Script(scenario, name, inputs, user and str(user), status and int(status))


def write_references(path: Path, sessions: Sequence[tuple[str, Script]]) -> None:
    """The dataset again, with each scenario tied to the sessions that played it."""
    entries = [
        {
            "session_id": session_id,
            "scenario_id": script.scenario_id,
            "turns": [{"input": t.input, "expected_response": t.expected_response} for t in script.scenario.turns],
            "expected_trajectory": script.scenario.expected_trajectory,
            "assertions": script.scenario.assertions,
            "metadata": script.scenario.metadata,
        }
        for session_id, script in sessions
    ]
    path.write_bytes(orjson.dumps({"scenarios": entries}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
