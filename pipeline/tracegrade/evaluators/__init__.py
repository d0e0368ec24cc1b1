"""Scoring sessions, turns and tool calls, and summing the scores up."""

from tracegrade.evaluators.minimums import MinimumResult, check_minimums
from tracegrade.evaluators.plan import ScoringPlan, plan_scoring
from tracegrade.evaluators.references.attach import attach_references
from tracegrade.evaluators.registry import find_id, known_evaluators, resolve_id
from tracegrade.evaluators.scoring import score_run

__all__ = [
    "MinimumResult",
    "ScoringPlan",
    "attach_references",
    "check_minimums",
    "find_id",
    "known_evaluators",
    "plan_scoring",
    "resolve_id",
    "score_run",
]
