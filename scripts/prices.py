"""Prints the part of the package genai-prices that Perdure embeds. `make prices` runs it."""

import json
import re
from datetime import time
from importlib.metadata import version

from genai_prices import types
from genai_prices.data import providers

# Each provider's id there, and its name in OpenTelemetry's conventions.
PROVIDERS = {
    "anthropic": "anthropic",
    "azure": "azure.ai.openai",
    "deepseek": "deepseek",
    "google": "gcp.gemini",
    "groq": "groq",
    "mistral": "mistral_ai",
    "openai": "openai",
    "x-ai": "x_ai",
}
RATES = {"input": "input_mtok", "output": "output_mtok", "cached": "cache_read_mtok", "cache_written": "cache_write_mtok"}

Json = None | int | str | list["Json"] | dict[str, "Json"]


def matcher(clause: object) -> Json:
    match clause:
        case types.ClauseOr(or_=parts):
            return {"any": [matcher(part) for part in parts]}
        case types.ClauseAnd(and_=parts):
            return {"all": [matcher(part) for part in parts]}
        case types.ClauseEquals(equals=text):
            return {"equals": text.lower()}
        case types.ClauseStartsWith(starts_with=text):
            return {"prefix": text.lower()}
        case types.ClauseEndsWith(ends_with=text):
            return {"regex": re.escape(text.lower()) + "$"}
        case types.ClauseContains(contains=text):
            return {"regex": re.escape(text.lower())}
        case types.ClauseRegex(regex=text) if text.startswith("^(?!"):
            # Go's regular expressions cannot look ahead.
            return {"not": {"regex": "^(?:" + text.removeprefix("^(?!")}}
        case types.ClauseRegex(regex=text):
            return {"regex": text}
    raise TypeError(clause)


def tiers(rate: object) -> Json:
    if isinstance(rate, types.TieredPrices):
        return [{"usd": str(rate.base)}, *({"above": tier.start, "usd": str(tier.price)} for tier in rate.tiers)]
    return [{"usd": str(rate)}]


def utc(clock: time) -> str:
    if clock.utcoffset():
        raise ValueError(clock)
    return clock.strftime("%H:%M:%S")


def tariff(prices: types.ModelPrice, constraint: object) -> Json:
    found: dict[str, Json] = {
        key: tiers(rate) for key, name in RATES.items() if (rate := getattr(prices, name, None)) is not None
    }
    match constraint:
        case types.StartDateConstraint(start_date=day):
            found["since"] = day.isoformat()
        case types.TimeOfDateConstraint(start_time=start, end_time=end):
            found["from"], found["until"] = utc(start), utc(end)
        case None:
            pass
        case _:
            raise TypeError(constraint)
    return found


def model(info: types.ModelInfo) -> Json:
    tariffs = (
        [tariff(c.prices, c.constraint) for c in info.prices] if isinstance(info.prices, list) else [tariff(info.prices, None)]
    )
    return {"id": info.id, "match": matcher(info.match), "window": info.context_window, "tariffs": tariffs}


def main() -> None:
    print(json.dumps({"source": "genai-prices " + version("genai-prices")}))
    for provider in providers:
        if provider.id in PROVIDERS:
            fallbacks = [PROVIDERS[other] for other in provider.fallback_model_providers or [] if other in PROVIDERS]
            print(json.dumps({"provider": PROVIDERS[provider.id], "fallbacks": fallbacks}))
            for info in provider.models:
                print(json.dumps(model(info), separators=(",", ":")))


main()
