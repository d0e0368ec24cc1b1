"""Splitting, shuffling, repeating and re-wrapping records never changes a table."""

import random

import pytest

import tracegrade
from support.containers import CONTAINERS, write_container
from support.sampling import sampled
from support.unwrapping import recorded

TABLES = ("sessions", "turns", "tool_calls", "model_calls", "agents", "messages", "scores", "summary")
CASES = ("strands__default", "langgraph__openinference", "openai-agents__opentelemetry", "google-adk__native")
FORMS = sorted(CONTAINERS)


@pytest.fixture(scope="module")
def records():
    return [record for case in CASES for record in recorded(case)]


def tables(folder):
    result = tracegrade.run(folder / "archive", store=folder / "store", report=False)
    queries = {name: f"select * exclude (run) from {name}" for name in TABLES}
    queries["spans"] = "select trace_id, span_id, parent_span_id, session_id, name, scope, role from spans"
    return {name: sorted(map(repr, result.sql(query).rows())) for name, query in queries.items()}


@pytest.fixture(scope="module")
def expected(records, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    write_container(folder / "archive", "json-lines", records)
    found = tables(folder)
    assert all(found.values())
    return found


@pytest.mark.parametrize("seed", sampled(range(6), every=6))
def test_any_mixture_of_containers_gives_the_same_tables(seed, records, expected, tmp_path):
    rng = random.Random(seed)
    shuffled = records + rng.sample(records, len(records) // 3)
    rng.shuffle(shuffled)
    cuts = [0, *sorted(rng.sample(range(1, len(shuffled)), len(FORMS) - 1)), len(shuffled)]
    for number, form in enumerate(rng.sample(FORMS, len(FORMS))):
        write_container(tmp_path / "archive", form, shuffled[cuts[number] : cuts[number + 1]], name=f"{number}-{form}")
    assert tables(tmp_path) == expected
