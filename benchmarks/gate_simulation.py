"""Simulated runs for the gate's and the causes' benchmarks, and for their quick versions in the tests."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy import optimize, special

from tracegrade.compare.snapshot import Floats, Mark, Scorer, Snapshot, Summary

LEVELS = {"binary": 2, "other_binary": 2, "three_levels": 3, "five_levels": 5, "seven_levels": 7}
CORRELATION = 0.5
FROM_THE_SCENARIO = 0.6


def snapshot(
    name: str,
    scores: Mapping[str, Floats],
    scenarios: Sequence[str],
    marks: Mapping[str, list[Mark]] | None = None,
    **changes: Any,
) -> Snapshot:
    """A run of one service with scores from 0 to 1. NaN is a judge's error, and "" no scenario."""
    count = len(scenarios)
    scorer = {"kind": "judge", "version": "1", "judge": None, "low": 0, "high": 1, "lower_is_better": False}
    fields: dict[str, Any] = {
        "name": name,
        "incomplete_reasons": (),
        "evaluators": {each: Scorer(evaluator=each, gates=True, **scorer) for each in scores},
        "summaries": [
            Summary(service=None, evaluator=each, mean=None, scored=int(np.isfinite(values).sum()), coverage=None)
            for each, values in scores.items()
        ],
        "labels": [],
        "attributes": [],
        "user_attribute": None,
        "session_ids": f"{name}-" + np.arange(count).astype(str).astype(object),
        "scenarios": np.array(scenarios, dtype=object),
        "prompts": np.full(count, "", dtype=object),
        "turns": np.ones(count),
        "usage": {measure: np.full(count, np.nan) for measure in ("latency_ms", "tokens", "cost_usd")},
        "scores": dict(scores),
        "marks": {
            "failing": [Mark(each, None, np.flatnonzero(values < 0.5)) for each, values in scores.items()],
            "unscored": [Mark(each, "1", np.flatnonzero(np.isnan(values))) for each, values in scores.items()],
            **(marks or {}),
        },
    }
    return Snapshot(**fields | changes)


def simulated_pair(
    rng: np.random.Generator,
    scenarios: int,
    trials: int,
    *,
    mean: float = 0.85,
    drops: Mapping[str, float] | None = None,
    broken: int = 0,
    judge_errors: float = 0,
    paired: bool = True,
) -> tuple[Snapshot, Snapshot]:
    """Five correlated scores, each a normal variable cut into levels. `broken` scenarios fail one binary score."""
    shared = _correlated(rng, scenarios)
    names = np.repeat([f"scenario-{index}" if paired else "" for index in range(scenarios)], trials).tolist()
    sides = []
    for is_candidate in (False, True):
        latent = np.sqrt(FROM_THE_SCENARIO) * np.repeat(shared if paired else _correlated(rng, scenarios), trials, 0)
        latent += np.sqrt(1 - FROM_THE_SCENARIO) * _correlated(rng, scenarios * trials)
        scores = {}
        for column, (name, levels) in zip(latent.T, LEVELS.items(), strict=True):
            cuts = _cuts(levels, mean - (drops or {}).get(name, 0) * is_candidate)
            scores[name] = np.searchsorted(cuts, column) / (levels - 1)
        if is_candidate:
            scores["binary"][: broken * trials] = 0
            for values in scores.values():
                values[rng.permutation(len(values))[: int(judge_errors * len(values))]] = np.nan
        sides.append(snapshot("candidate" if is_candidate else "baseline", scores, names))
    return sides[0], sides[1]


def _correlated(rng: np.random.Generator, rows: int) -> Floats:
    shared, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, len(LEVELS)))
    return np.asarray(np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own)


@cache
def _cuts(levels: int, mean: float) -> Floats:
    """Evenly spaced, and shifted until the score has this mean."""
    spaced = np.linspace(-1, 1, levels + 1)[1:-1]
    return np.asarray(spaced + optimize.brentq(lambda shift: special.ndtr(-spaced - shift).mean() - mean, -9, 9))


def margin(rate: float, runs: int) -> float:
    """How far chance alone can move a simulated rate from this true one: 2.5 standard errors."""
    return 2.5 * float(np.sqrt(max(rate * (1 - rate), 1 / runs) / runs))
