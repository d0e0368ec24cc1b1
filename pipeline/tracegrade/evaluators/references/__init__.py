"""Datasets and ground truth: what each scenario asks of the agent, and what should come of it."""

from tracegrade.evaluators.references.files import parse_references, read_references
from tracegrade.evaluators.references.scenario import Scenario, ScenarioTurn

__all__ = ["Scenario", "ScenarioTurn", "parse_references", "read_references"]
