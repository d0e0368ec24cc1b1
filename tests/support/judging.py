"""Judge made-up sessions: loaded once, then scored afresh by each test."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import tracegrade
from support.telemetry import Session, Turn, write_archive
from tracegrade import reconstruct
from tracegrade.evaluators import per_session, plan_scoring
from tracegrade.evaluators.references.attach import attach_references
from tracegrade.progress import SILENT
from tracegrade.settings import Settings
from tracegrade.store import Store

OPENAI, BEDROCK = "openai:judge", "bedrock:judge"


def numbered_sessions(count, turns=1):
    return [Session([Turn(f"Question {i}.{j}?") for j in range(turns)], id=f"s{i:02}") for i in range(count)]


def settings_of(model=OPENAI, evaluators=("Helpfulness",), own=None, prices=None, **judge):
    return Settings.model_validate(
        {
            "judge": {"model": model, "retry_seconds": 0.001, **judge},
            "scoring": {"evaluators": evaluators},
            "evaluators": own or {},
            "prices": prices or {},
        }
    )


@dataclass
class Judged:
    scores: list
    usage: dict
    findings: dict
    incomplete_reasons: list

    def of(self, column="status", **where):
        return [row[column] for row in self.scores if all(row[name] == value for name, value in where.items())]


class Loaded:
    """A stored run named `loaded`. Each working folder gets a copy of its store, and so a cache of its own."""

    def __init__(self, folder, sessions, **options):
        self._store = folder / "store"
        archive = write_archive(folder / "export", sessions)
        tracegrade.run(archive, name="loaded", store=self._store, report=False, **options)

    def copy_store(self):
        if not Path(".tracegrade").exists():
            shutil.copytree(self._store, ".tracegrade")
        return Store(Path(".tracegrade"))

    def run(self, *arguments, **options):
        self.copy_store()
        return tracegrade.run("loaded", config=settings_of(*arguments), report=False, **options)

    def judge(self, *arguments, **named):
        """The per-session stage alone, which is several times quicker than a whole run."""
        store, settings = self.copy_store(), settings_of(*arguments, **named)
        plan = plan_scoring(settings, [], stored=store.run("loaded"))
        with store.drafting("judged", numbered=True) as draft:
            reconstruct.reuse(draft, store.run("loaded"), settings)
            if plan.references_run:
                attach_references(draft, plan)
            per_session.score_sessions(draft, plan.evaluators, settings, SILENT)
            scores = draft.db.rows(
                "select scores.*, turn_index from scores left join traces using (trace_id) "
                "order by evaluator, scores.session_id, turn_index, scores.rowid"
            )
            usage = {row["evaluator"]: row for row in draft.db.rows("select * from judge_usage")}
            findings = {row["kind"]: row for row in draft.db.rows("select * from findings")}
            return Judged(scores, usage, findings, draft.manifest.incomplete_reasons)
