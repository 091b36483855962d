"""Which replica holds a platform's gateway: whichever has its lease."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

from bot.conversations.replica.member import Member
from bot.conversations.services import Services
from bot.domain.gateway import Job
from bot.domain.workers import nap
from bot.store.shared import leases
from bot.store.shared.leases import Lease
from bot.store.signals import Notice, emit

log = logging.getLogger(__name__)
T = TypeVar("T")

HANDOVER_SECONDS = 5


class GatewayElection:
    def __init__(self, services: Services, member: Member, platform: str) -> None:
        self._services = services
        self._member = member
        self._platform = platform
        self._key = f"gateway {platform}"
        self._lease: Lease | None = None
        self._heard = {news: asyncio.Event() for news in ("free", "connected", "changed")}

    async def take_turns(self, listen: Callable[[], Awaitable[None]], stand_by: Job) -> NoReturn:
        with self._services.listening(self._key, lambda news: self._heard[news].set()):
            lease = await self._claim()
            while True:
                lease = lease or await _beside(stand_by, self._win())
                log.info("This replica holds the %s gateway.", self._platform)
                async with self._member.keeping(lease):
                    self._lease = lease
                    await listen()
                lease = self._lease = None
                self._heard["free"].clear()

    async def _claim(self) -> Lease | None:
        if self._member.draining:
            return None
        return await self._services.db.run(leases.claim, self._key, self._member.id)

    async def _win(self) -> Lease:
        while True:
            await self._until("free", self._member.beat_seconds)
            if lease := await self._claim():
                return lease

    def reaches(self, reached: bool) -> None:
        if reached:
            self._member.cut_off.discard(self._platform)
            self._services.connections.connected(self._platform)
        else:
            self._member.cut_off.add(self._platform)
            self._services.connections.disconnected(self._platform)

    def connected(self) -> None:
        self.reaches(True)
        self._tell("connected")

    def places_changed(self) -> None:
        self._tell("changed")

    async def until_places_change(self, seconds: float) -> bool:
        return await self._until("changed", seconds)

    async def hand_over(self) -> None:
        """Go on listening until another replica does, since not all that is missed can be read later."""
        with suppress(TimeoutError):
            async with asyncio.timeout(HANDOVER_SECONDS):
                if (lease := self._lease) and await self._services.db.run(leases.alive) > 1:
                    self._heard["connected"].clear()
                    self._member.let_go(lease)
                    self._tell("free")
                    await self._heard["connected"].wait()

    def _tell(self, news: str) -> None:
        self._services.db.send(emit, Notice(self._key, news))

    async def _until(self, news: str, seconds: float) -> bool:
        await nap(seconds, event := self._heard[news])
        heard = event.is_set()
        event.clear()
        return heard


async def _beside(job: Job, wanted: Awaitable[T]) -> T:
    async def run() -> None:
        await job()

    async with asyncio.TaskGroup() as group:
        task = group.create_task(run(), name="standing by")
        result = await wanted
        task.cancel()
    return result
