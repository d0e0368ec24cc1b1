"""Can the judge be believed? Its scores against people's labels."""

import csv
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from tracegrade.credentials import mask_credentials
from tracegrade.errors import NoVerdictError, UsageError
from tracegrade.evaluators.calibration.agreement import Calibration, calibrate_evaluator
from tracegrade.evaluators.calibration.labels_file import Label, read_labels
from tracegrade.evaluators.calibration.scales import Scale, scale_of
from tracegrade.evaluators.calibration.sheet import COLUMNS, rows_to_label
from tracegrade.evaluators.registry import resolve_id
from tracegrade.paths import local_path
from tracegrade.report.text import spreadsheet_safe
from tracegrade.settings import Options, Settings, load_settings
from tracegrade.store import Database, Store, read_sql


def calibrate(
    run: str, labels: str | Path, *, threshold: float | None = None, **options: Unpack[Options]
) -> list[Calibration]:
    """Compare a stored run's scores with the labels in a CSV file: one result for each evaluator that it labels.

    The option `evaluators` picks among the file's evaluators, or names the one of a file that has no such column.
    """
    settings, given = load_settings(options), read_labels(local_path(labels))
    if not given:
        raise NoVerdictError(f"{labels} has no labels yet. Fill in its `label` column.")
    with Store(settings.store, settings.load.memory).run(run).connect() as db:
        scored = _scored(db)
        wanted = [resolve_id(typed, scored) for typed in options.get("evaluators") or ()]
        by_name: dict[str, list[Label]] = defaultdict(list)
        for label in given:
            by_name[label.evaluator].append(label)
        by_evaluator: dict[str, list[Label]] = {evaluator: [] for evaluator in wanted}
        for name, rows in by_name.items():
            evaluator = resolve_id(name, scored) if name else _only_one(wanted or _judges(scored), rows[0])
            if evaluator in wanted or not wanted:
                by_evaluator.setdefault(evaluator, []).extend(rows)
        return [
            calibrate_evaluator(db, _open(db, evaluator, settings), rows, threshold)
            for evaluator, rows in sorted(by_evaluator.items())
        ]


def sample_for_labelling(run: str, path: str | Path, *, size: int = 100, **options: Unpack[Options]) -> int:
    """Write `size` random targets of each judge, or of `evaluators`, as a CSV file to label. Returns the rows."""
    settings, path = load_settings(options), local_path(path)
    with Store(settings.store, settings.load.memory).run(run).connect() as db:
        scored = _scored(db)
        evaluators = [resolve_id(typed, scored) for typed in options.get("evaluators") or ()] or _judges(scored)
        if not evaluators:
            raise UsageError(
                f"no judge scored the run {run!r}. Name one of these with --evaluator: {', '.join(scored)}"
            )
        rows = [row for each in dict.fromkeys(evaluators) for row in rows_to_label(db, _open(db, each, settings), size)]
    if not rows:
        raise NoVerdictError(f"the run {run!r} has no conversations to show for these scores.")
    try:
        # Never over an existing file, which may hold hours of labelling. The mark tells Excel that it is UTF-8.
        with open(
            path, "x", encoding="utf-8-sig", newline="", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            writer = csv.writer(file)
            writer.writerow(COLUMNS)
            writer.writerows([_cell(name, row[name] or "") for name in COLUMNS] for row in rows)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. Choose another file.") from error
    return len(rows)


def _cell(column: str, text: str) -> str:
    return spreadsheet_safe(mask_credentials(text) if column in ("question", "transcript") else text)


def _scored(db: Database) -> dict[str, bool]:
    """The evaluators that have scores, each with whether it is a judge."""
    query = (
        "select evaluator, judge is not null or kind = 'imported' from evaluators "
        "where evaluator in (select evaluator from scores where status = 'scored') order by evaluator"
    )
    return dict(db.execute(query).fetchall())


def _judges(scored: dict[str, bool]) -> list[str]:
    return [evaluator for evaluator, is_judge in scored.items() if is_judge]


def _only_one(evaluators: Sequence[str], label: Label) -> str:
    if len(evaluators) != 1:
        raise UsageError(
            f"row {label.row} names no evaluator. Add an `evaluator` column, or name one with --evaluator."
        )
    return evaluators[0]


def _open(db: Database, evaluator: str, settings: Settings) -> Scale:
    db.set_variables(evaluator=evaluator)
    db.execute(read_sql("judges/judged_items"))
    return scale_of(db, evaluator, settings)
