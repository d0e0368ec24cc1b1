"""What a run must tell about its judging: the cost, the sample, a cap, shortened transcripts and errors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tracegrade.credentials import mask_credentials
from tracegrade.evaluators.per_session.budget import Budget
from tracegrade.evaluators.per_session.catalog import LAMBDA, SessionEvaluator
from tracegrade.progress import Progress
from tracegrade.store import Draft, read_sql


@dataclass
class Outcome:
    sampled: int
    cap: str | None = None
    first_unjudged: int = 0
    errors: Counter[str] = field(default_factory=Counter)
    first_errors: dict[str, tuple[str, str | None]] = field(default_factory=dict)

    @property
    def cap_summary(self) -> str:
        return f"Judging stopped at {self.cap}, after {self.first_unjudged - 1:,} of {self.sampled:,} sessions."


def note_errors(outcome: Outcome, content: bool, progress: Progress) -> None:
    """An error can quote the conversation, which a run without content must keep out of a CI job's log."""
    for evaluator, (session_id, explanation) in outcome.first_errors.items():
        first = f"First: {mask_credentials(explanation or '')}" if content else f"The first is in session {session_id}."
        progress.note(f"{evaluator} failed on {outcome.errors[evaluator]:,} of its targets. {first}")


def record_outcome(draft: Draft, evaluators: Sequence[SessionEvaluator], budget: Budget, outcome: Outcome) -> None:
    db = draft.db
    if usage := [account.row() for account in budget.accounts.values() if account.judge != LAMBDA]:
        db.insert("judge_usage", usage)
    if outcome.cap:
        judges = [{"evaluator": each.id, "level": each.level} for each in evaluators if each.paid_to]
        db.set_variables(first_place=outcome.first_unjudged, judges=judges)
        db.execute(read_sql("judges/beyond_the_cap"))
        draft.manifest.incomplete_reasons.append(outcome.cap_summary)
    sessions = db.value("select count(*) from sessions where turn_count > 0")
    db.insert("findings", list(_findings(outcome, budget, sessions)))


def _findings(outcome: Outcome, budget: Budget, sessions: int) -> Iterator[dict[str, object]]:
    if outcome.sampled < sessions:
        yield {
            "kind": "judge_sample",
            "severity": "info" if outcome.sampled else "warning",
            "count": outcome.sampled,
            "summary": f"Judges and Python evaluators saw a sample of {outcome.sampled:,} of {sessions:,} sessions.",
            "effect": "Their means and coverage are those of the sample.",
            "remedy": "Raise --sample for narrower intervals. Verdicts so far are reused.",
        }
    if outcome.cap:
        yield {
            "kind": "judge_cap",
            "severity": "error",
            "count": outcome.sampled - outcome.first_unjudged + 1,
            "summary": outcome.cap_summary,
            "effect": "The other sessions are skipped, and the run cannot pass.",
            "remedy": "Raise the cap (--dry-run tells how far) or use --sample. Verdicts so far are reused.",
        }
    if shortened := sum(account.shortened for account in budget.accounts.values()):
        yield {
            "kind": "judge_transcripts_shortened",
            "severity": "warning",
            "count": shortened,
            "summary": f"The transcript was shortened for {shortened:,} of the verdicts.",
            "effect": "The judge did not see the middle of the longest texts. Each such explanation says so.",
            "remedy": "Raise judge.max_transcript_chars if the model's context allows it.",
        }
    for evaluator, (session_id, _) in outcome.first_errors.items():
        yield {
            "kind": "evaluator_errors",
            "severity": "warning",
            "subject": evaluator,
            "count": outcome.errors[evaluator],
            "summary": f"{evaluator} failed on {outcome.errors[evaluator]:,} of its targets.",
            "example": session_id,
            "effect": "They have no score, and count against coverage.",
            "remedy": "Read why with `tracegrade show SESSION`. Errors are not cached, so another run tries again.",
        }
