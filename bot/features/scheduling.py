"""Schedules."""

from bot.conversations.feature import Feature
from bot.conversations.services import Services
from bot.store import schedules


async def _keep_time(services: Services) -> None:
    if services.settings.schedules:
        from bot.schedules.runner import keep_time

        await keep_time(services.db, services.settings.schedules, services.now)
    await services.db.run(schedules.sync, {}, services.now())


FEATURE = Feature(run=_keep_time)
