"""OTLP's nested values lose their types and nothing else, whatever their strings hold."""

import json
import random

import pytest

from support import containers as write
from support.unwrapping import numbered_spans, read

SCRAPS = ['"', "\\", "{", "}", "]", ",", ":", "key", "}]}}", '{"key":', ',"value":{', '"intValue":"1"', "é", "\x01"]


def random_value(rng, depth):
    def text():
        return "".join(rng.choices(SCRAPS, k=rng.randrange(4)))

    kind = rng.randrange(3) if depth else 2
    if kind == 0:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == 1:
        return {text(): random_value(rng, depth - 1) for _ in range(rng.randrange(4))}
    return rng.choice([text(), text(), text(), "stringValue", 0, -7, 2**63 - 1, 0.5, 1e-9, True, None])


@pytest.fixture(scope="module")
def values():
    rng = random.Random(0)
    return [[random_value(rng, depth)] for depth in range(10) for _ in range(300)]


def test_every_value_is_read_as_it_was(values):
    spans = [span | {"attributes": {"held": [value]}} for span, value in zip(numbered_spans(3000), values, strict=True)]
    found, account = read(write.lines(write.otlp_requests(spans)))
    assert (sorted(found, key=lambda span: span["spanId"]), account.rejected) == (spans, 0)


@pytest.mark.slow
def test_a_value_that_is_too_deep_is_rejected():
    value = 1
    for _ in range(140):
        value = [value, 1]
    request = write.otlp_request(numbered_spans(1, held=value))
    found, account = read(json.dumps(request).encode() + b"\n")
    assert (found, "nested deeper" in account.rejected_at[0]) == ([], True)
