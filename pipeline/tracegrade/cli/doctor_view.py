"""What `doctor` found, in the terminal."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from tracegrade.api.inventory import Inventory
from tracegrade.cli.console import say

if TYPE_CHECKING:
    from tracegrade.aws.doctor import AccountCheck

_STYLES = {"error": "bold red", "warning": "yellow", "info": ""}


def print_diagnosis(inventory: Inventory | None, checks: Sequence[AccountCheck]) -> None:
    for check in checks:
        outcome, style = ("ok", "green") if check.passed else ("failed", _STYLES["error"])
        say(f"{outcome}: {check.subject}. {check.detail}", style)
        _print_detail("Fix", check.remedy)
    if inventory is None:
        return
    say(f"Read {inventory.seen}.\nFound {inventory.rebuilt}.")
    for finding in inventory.findings:
        say(f"\n{finding.severity}: {finding.summary} [{finding.kind}]", _STYLES[finding.severity])
        _print_detail("Example", finding.example)
        _print_detail("Effect", finding.effect)
        _print_detail("Fix", finding.remedy)
    for reason in inventory.incomplete_reasons:
        say(f"\nincomplete: {reason}", _STYLES["error"])
    say(f"\n{_conclusion(inventory)}", "bold")


def print_diagnosis_as_json(inventory: Inventory | None, checks: Sequence[AccountCheck]) -> None:
    archive = asdict(inventory) | {"can_be_evaluated": inventory.can_be_evaluated} if inventory else {}
    print(json.dumps(archive | {"account": [asdict(check) for check in checks]}, indent=2))


def _print_detail(label: str, detail: str | None) -> None:
    if detail:
        say(f"  {label}: " + detail.replace("\n", "\n    "))


def _conclusion(inventory: Inventory) -> str:
    if not inventory.sessions:
        return "There is nothing to evaluate."
    if not inventory.can_be_evaluated:
        return "Mend the errors first: scores would rest on a part of the data."
    if any(finding.severity == "warning" for finding in inventory.findings):
        return "This archive can be evaluated, with the effects above."
    return "This archive can be evaluated."
