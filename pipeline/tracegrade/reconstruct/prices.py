"""Prices of tokens: the settings' own, else those bundled with genai-prices. Nothing is fetched."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from tracegrade.settings import Settings
from tracegrade.settings.load import Price

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo

_BEDROCK_ID = re.compile(
    r"(arn:aws.*/)?([a-z-]+\.)?(anthropic|amazon|meta|mistral|cohere|ai21|deepseek|qwen|openai)\..+"
)
_PROVIDERS = {"aws": "aws", "bedrock": "aws", "gcp": "google", "vertex": "google", "gemini": "google", "az": "azure"}
_SELF_HOSTED = {"ollama", "vllm", "llamacpp", "lmstudio"}


@dataclass(frozen=True)
class Rates:
    """US dollars per million tokens, for requests with more input tokens than `above`."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    above: int = -1


def price_for(model: str, provider: str | None, at: datetime, settings: Settings) -> Rates | None:
    """The rates for a request of ordinary size, or None if the price is unknown."""
    if model in settings.prices:
        return own_rates(settings.prices[model])
    return next(iter(bundled_rates(model, provider, at)), None)


def own_rates(price: Price) -> Rates:
    read, write = (price.input if rate is None else rate for rate in (price.cache_read, price.cache_write))
    return Rates(price.input, price.output, read, write)


def bundled_rates(model: str, provider: str | None, at: datetime) -> list[Rates]:
    """One entry for each size of request that has its own price, smallest first."""
    if (found := _find_model(model, provider)) is None:
        return []
    price = found.get_prices(at)
    if price.input_mtok is None or price.output_mtok is None:
        return []
    cached = (price.input_mtok if rate is None else rate for rate in (price.cache_read_mtok, price.cache_write_mtok))
    rates = [price.input_mtok, price.output_mtok, *cached]
    sizes = sorted({-1, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))})
    per_size = [[_above(rate, size) for rate in rates] for size in sizes]
    return [
        Rates(fresh, out, read, write, size) for size, (fresh, out, read, write) in zip(sizes, per_size, strict=True)
    ]


def _above(rate: Any, size: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= size]
    return float(reached[-1] if reached else getattr(rate, "base", rate))


def price_list() -> DataSnapshot:
    """The first call takes a tenth of a second."""
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


@cache
def _find_model(model: str, provider: str | None) -> ModelInfo | None:
    """Spans often name a framework or a client library as the provider, so the model's name alone is tried next."""
    prefix, _, bare = model.partition("/")
    family = re.split(r"[._ ]", (provider or "").lower())[0]
    if {family, prefix} & _SELF_HOSTED:
        return None
    if _BEDROCK_ID.fullmatch(model):
        tries = [(model.rpartition("/")[2], "aws")]
    else:
        tries = [(model, _PROVIDERS.get(family, family)), (bare, _PROVIDERS.get(prefix, prefix)), (bare or model, "")]
    for name, provider_id in tries:
        with suppress(LookupError):
            if name:
                return price_list().find_provider_model(name, None, provider_id or None, None)[1]
    return None
