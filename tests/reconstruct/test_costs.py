from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price

from support.spans import START_NS, Trace
from support.telemetry import write_records

SONNET = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
# Model, provider, tokens as reported (input, output, cache read, cache write), and all input tokens.
REQUESTS = {
    "plain": ("gpt-4o-mini", "openai", (1000, 100, 0, 0), 1000),
    "cached-within-input": ("gpt-4o-mini", "openai", (1000, 100, 600, 0), 1000),
    "cached-beside-input": (SONNET, "strands-agents", (4, 100, 29000, 500), 29504),
    "long-context-tier": ("gemini-2.5-pro", "gcp.vertex.agent", (300_000, 100, 0, 0), 300_000),
}
KEYS = ("cache_read.input_tokens", "cache_creation.input_tokens")


def request(name, model, provider, tokens):
    cached = {f"gen_ai.usage.{key}": count for key, count in zip(KEYS, tokens[2:], strict=True)}
    attributes = {"gen_ai.request.model": model, "gen_ai.provider.name": provider, **cached}
    return Trace(name).agent("Q", "A").chat("chat", 1, 2, tokens=tokens, attributes=attributes).records


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("costs")
    records = [record for name, given in REQUESTS.items() for record in request(name, *given[:3])]
    records += request("own", "house-model", "vllm", (1000, 100, 200, 0))
    write_records(folder / "spans.jsonl", records)
    return folder


def costs(run, table):
    return {
        row["session_id"]: row["cost_usd"] for row in run.connect().rows(f"select session_id, cost_usd from {table}")
    }


def test_costs_agree_with_the_price_library_and_unknown_is_null(load_run, folder):
    run = load_run(folder / "spans.jsonl", store=folder / "store")
    expected = {"own": None}
    for name, (model, _, (_, output, read, write), total) in REQUESTS.items():
        usage = Usage(input_tokens=total, output_tokens=output, cache_read_tokens=read, cache_write_tokens=write)
        at = datetime.fromtimestamp(START_NS / 1e9, UTC)
        price = calc_price(usage, model, provider_id="aws" if model == SONNET else None, genai_request_timestamp=at)
        expected[name] = pytest.approx(float(price.total_price))
    for table in ("model_calls", "turns", "sessions"):
        assert costs(run, table) == expected
    assert run.connect().rows("select kind, subject from findings") == [
        {"kind": "price_unknown", "subject": "house-model"}
    ]


def test_own_prices_apply_to_their_run_alone(load_run, folder, tmp_path):
    (tmp_path / "own.toml").write_text('[prices."house-model"]\ninput = 2\noutput = 10\ncache_read = 1\n')
    priced = load_run(folder / "spans.jsonl", store=folder / "store", config=tmp_path / "own.toml")
    unpriced = load_run(folder / "spans.jsonl", store=folder / "store")
    for table in ("model_calls", "sessions"):
        assert costs(priced, table)["own"] == pytest.approx((800 * 2 + 100 * 10 + 200 * 1) / 1e6)
        assert costs(unpriced, table)["own"] is None
