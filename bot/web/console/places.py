"""What to call a place that the reader may see."""

import asyncio
import logging
from collections.abc import Iterable

from bot.conversations.services import Services
from bot.domain.people import platform_of
from bot.store import web

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 2


async def named(services: Services, places: Iterable[str]) -> dict[str, str]:
    distinct = set(places)
    return dict(zip(distinct, await asyncio.gather(*(name(services, p) for p in distinct)), strict=True))


async def name(services: Services, place: str) -> str:
    if platform_of(place) == web.PLATFORM:
        return "Console or API"
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            found = await services.connections.of(place).directory.place(place)
    except Exception as error:  # noqa: BLE001 - its key will do
        log.info("The name of %s could not be looked up: %r", place, error)
        return place
    return "Direct message" if found.direct_with else f"#{found.name}" if found.name else place
