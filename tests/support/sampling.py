"""Keep `make test` quick: it runs a sample of a costly test's cases, and `.ci/run slow` the rest."""

import pytest


def sampled(cases, *, every):
    return [pytest.param(case, marks=[pytest.mark.slow] if place % every else []) for place, case in enumerate(cases)]
