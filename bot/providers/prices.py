"""What a model call costs."""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from bot.config.settings import Endpoint, ModelSettings, Price
from bot.domain.messages import Usage

Tiers = Sequence[tuple[int, Price]]
"""Each price, after the number of input tokens beyond which it applies."""
TIERS: TypeAdapter[Tiers] = TypeAdapter(Tiers)


@dataclass(frozen=True, slots=True)
class Prices:
    main: Tiers = ()
    fallbacks: Mapping[str, Tiers] | None = None

    def cost(self, usage: Usage, fallback: str | None, tokens_per_dollar: int) -> float:
        """Where no price is known, tokens stand in for dollars, with cache reads at a tenth."""
        tiers = (self.fallbacks or {}).get(fallback, ()) if fallback else self.main
        reached = [price for start, price in tiers if not start or usage.total - usage.output > start]
        if not reached:
            return (usage.total - 0.9 * usage.cache_read) / tokens_per_dollar
        price = reached[-1]
        read, write = (
            price.input if rate is None else rate for rate in (price.cache_read, price.cache_write)
        )
        spent = usage.input * price.input + usage.output * price.output
        return (spent + usage.cache_read * read + usage.cache_write * write) / 1e6


async def look_up(settings: ModelSettings) -> Prices:
    main, *others = await asyncio.gather(*map(_tiers, (settings, *settings.fallbacks)))
    return Prices(
        main, {endpoint.name: tiers for endpoint, tiers in zip(settings.fallbacks, others, strict=True)}
    )


async def _tiers(endpoint: Endpoint) -> Tiers:
    if endpoint.price:
        return [(0, endpoint.price)]
    # The price list takes 80 MB once loaded, so another process reads it.
    command = ("-I", "-m", "bot.providers.price_list", endpoint.name)
    child = await asyncio.create_subprocess_exec(
        sys.executable, *command, env={}, stdout=asyncio.subprocess.PIPE
    )
    output, _ = await child.communicate()
    return TIERS.validate_json(output) if child.returncode == 0 else ()
