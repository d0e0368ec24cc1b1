"""Turn a good run into references for later ones."""

import json
import re
from pathlib import Path
from typing import Any, Unpack

from tracegrade.api.stores import StoreOptions, open_store
from tracegrade.credentials import mask_credentials
from tracegrade.errors import NoVerdictError, UsageError
from tracegrade.evaluators.references.scenario import id_for_prompts
from tracegrade.paths import local_path
from tracegrade.progress import SILENT, Progress
from tracegrade.report.text import plural
from tracegrade.store import read_sql


def references(
    run: str | None = None,
    *,
    out: str | Path | None = None,
    replace: bool = False,
    progress: Progress = SILENT,
    **options: Unpack[StoreOptions],
) -> dict[str, Any]:
    """A dataset of a run's prompts, answers and trajectories (the latest run's by default), also written to `out`.

    Each scenario is taken from its best, most typical trial. Credentials are masked.
    """
    stored = open_store(**options).run(run)
    with stored.connect() as db:
        db.execute(read_sql("scoring/checked_turns"))
        found = db.rows(read_sql("scoring/exemplars"))
    usable = [row for row in found if row["is_usable"]]
    scenarios = list(map(_scenario, usable))
    if not scenarios:
        raise NoVerdictError(
            f"the run {stored.name!r} has no session that ran to its end with its prompts and tool calls recorded."
        )
    if left_out := [row["scenario_id"] or row["session_id"] for row in found if not row["is_usable"]]:
        progress.note(
            f"Left out {plural(len(left_out), 'scenario')} with no trial that is whole and did not fail: "
            + _some(left_out)
        )
    if disputed := [each["scenario_id"] for each, row in zip(scenarios, usable, strict=True) if row["is_disputed"]]:
        progress.note(
            f"Check {plural(len(disputed), 'scenario')} whose trials did not all call the same tools: {_some(disputed)}"
        )
    dataset = {"scenarios": scenarios}
    if out is not None:
        _write(local_path(out), as_json(dataset), replace)
        progress.note(f"Wrote {plural(len(scenarios), 'scenario')} to {out}. Read them before you rely on them.")
    return dataset


def as_json(dataset: dict[str, Any]) -> str:
    """Readable in any script, with whatever could steer a terminal escaped."""
    text = json.dumps(dataset, indent=2, ensure_ascii=False)
    return re.sub(r"[^\x00-\x7e]", lambda c: c[0] if c[0].isprintable() else json.dumps(c[0])[1:-1], text) + "\n"


def _some(names: list[str]) -> str:
    return ", ".join(names[:5] + ["..."] * (len(names) > 5))


def _scenario(row: dict[str, Any]) -> dict[str, Any]:
    turns = [
        {key: mask_credentials(text.strip()) for key, text in turn.items() if text is not None}
        for turn in row["exchanges"]
    ]
    return {
        "scenario_id": row["scenario_id"] or id_for_prompts([turn["input"] for turn in row["exchanges"]]),
        "turns": turns,
        "expected_trajectory": row["trajectory"],
    } | ({"assertions": row["assertions"]} if row["assertions"] else {})


def _write(path: Path, text: str, replace: bool) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w" if replace else "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if isinstance(error, FileExistsError) and path.is_file():
            raise UsageError(f"{path} exists. Choose another --out, or add --replace.") from error
        raise UsageError(f"cannot write {path}: {error.strerror}.") from error
