"""What the engine does by the clock."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from bot.conversations.budgets import DAY
from bot.conversations.holding import cards
from bot.conversations.reloading import Reloader
from bot.conversations.services import Services
from bot.domain.workers import Workers, nap
from bot.store import erasure, grants

EXPIRY_CHECK_SECONDS = 60
"""At the latest, because a timer does not notice a change of the clock."""
WATCH_SECONDS = 1
REFRESH_SECONDS = 60
RETENTION_SECONDS = 3600
EXPIRED_AT_ONCE = 50

Job = Callable[[asyncio.Event], Awaitable[None]]


class Upkeep:
    def __init__(
        self, services: Services, config: Path | None, announce: Callable[[], Awaitable[None]]
    ) -> None:
        """`announce` wakes whatever the store has work for."""
        self._services = services
        self._reloader = Reloader(services, config) if config else None
        self._announce = announce
        self.jobs: Workers[Job] = Workers("upkeep", lambda job, woken: job(woken))

    def start(self) -> None:
        self.jobs.wake(self._watch)
        self.jobs.wake(self._retain)
        for feature in self._services.features:
            if feature.run:
                self.jobs.wake(partial(self._run, feature.run))

    async def _run(self, job: Callable[[Services], Awaitable[None]], _woken: asyncio.Event) -> None:
        await job(self._services)

    def connected(self) -> None:
        self.jobs.wake(self._refresh)

    def cards_changed(self) -> None:
        self.jobs.wake(self._expire)

    def resumed(self) -> None:
        self.jobs.wake(self._go_on)

    async def _go_on(self, _woken: asyncio.Event) -> None:
        await self._announce()

    async def _watch(self, _woken: asyncio.Event) -> None:
        """For changes from outside: to the config, and to the store by `threadhand erase`."""
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            if self._reloader:
                await self._reloader.look()
            if await self._services.db.changed_elsewhere():
                await self._announce()

    async def _refresh(self, woken: asyncio.Event) -> None:
        while not woken.is_set():
            await self._services.people.refresh()
            await nap(REFRESH_SECONDS, woken)

    async def _retain(self, _woken: asyncio.Event) -> None:
        services = self._services
        while True:
            await services.db.run(grants.drop_expired, services.now())
            while days := services.settings.retention_days:
                before, data_dir = services.now() - days * DAY, services.settings.data_dir
                if not await services.db.run(
                    erasure.expire, before, data_dir, services.now(), EXPIRED_AT_ONCE
                ):
                    break
            await asyncio.sleep(RETENTION_SECONDS)

    async def _expire(self, woken: asyncio.Event) -> None:
        db, now = self._services.db, self._services.now
        while not woken.is_set() and (due := await db.run(cards.tend, now())):
            await nap(min(due - now(), EXPIRY_CHECK_SECONDS), woken)
