"""A program that prints one model's prices from genai-prices, for `prices.py`."""

import json
import sys
from decimal import Decimal

from genai_prices import Usage, calc_price
from genai_prices.types import TieredPrices

_KEYS = ("input", "output", "cache_read", "cache_write")
Rate = Decimal | TieredPrices


def _beyond(rate: Rate, start: int) -> float:
    if isinstance(rate, Decimal):
        return float(rate)
    return float([rate.base, *(tier.price for tier in rate.tiers if tier.start <= start)][-1])


def tiers(name: str) -> list[tuple[int, dict[str, float]]]:
    try:  # A router's name for a model starts with the vendor's.
        listed = calc_price(Usage(input_tokens=1), name.rpartition("/")[2]).model_price
    except LookupError:
        return []
    rates: dict[str, Rate] = {key: rate for key in _KEYS if (rate := getattr(listed, f"{key}_mtok", None))}
    if not {"input", "output"} <= rates.keys():
        return []
    starts = {tier.start for rate in rates.values() if isinstance(rate, TieredPrices) for tier in rate.tiers}
    return [
        (start, {key: _beyond(rate, start) for key, rate in rates.items()}) for start in sorted({0, *starts})
    ]


if __name__ == "__main__":
    print(json.dumps(tiers(sys.argv[1])))
