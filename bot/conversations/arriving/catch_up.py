"""Reads what was said while the bot was not listening. The inbox drops whatever it has seen already.

A cursor is the time up to which something has been read. A thread's own moves only when it is scanned.
A platform's stands for its top levels, and moves only while every scan is done and the socket is alive.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import chain, count, zip_longest

from sqlalchemy import Connection

from bot.conversations.services import Services
from bot.domain.channel import Refused
from bot.domain.chat import Incoming
from bot.domain.people import Thread
from bot.domain.workers import Workers, backoff, nap
from bot.store import conversations, cursors

log = logging.getLogger(__name__)

RECENT_SECONDS = 7 * 24 * 3600
OVERLAP_SECONDS = 60
"""For clocks that differ, and messages that enter the history late."""
TICK_SECONDS = 300
"""Longer than it takes to notice a dead socket."""
SCANS_AT_ONCE = 4


class CatchUp:
    def __init__(self, services: Services, receive: Callable[[Incoming], Awaitable[None]]) -> None:
        self._services = services
        self._receive = receive
        self._connected_at: dict[str, float] = {}
        self.listening: set[str] = set()
        """The platforms whose events reach this process. A replica may post to others as well."""
        self._platforms: Workers[str] = Workers("catch-up", self._follow)
        self._threads: Workers[Thread] = Workers("catch-up", lambda thread, _: self._scan(thread))

    def gap(self, platform: str) -> None:
        """Events may have been lost, up to now."""
        if self._services.settings.catch_up:
            self._connected_at.setdefault(platform, self._services.now())
            self._platforms.wake(platform)

    def stirred(self, thread: Thread, active_before: float) -> None:
        if self._services.settings.catch_up and active_before < self._services.now() - RECENT_SECONDS:
            self._threads.wake(thread)

    async def close(self) -> None:
        await asyncio.gather(self._platforms.close(), self._threads.close())

    async def _follow(self, platform: str, woken: asyncio.Event) -> None:
        db, now = self._services.db, self._services.now
        read_to = now()
        if await db.run(_has_history, platform, self._connected_at[platform]):
            await self._scan_platform(platform, woken)
        while not woken.is_set():
            await nap(TICK_SECONDS, woken)
            if woken.is_set() or platform not in self.listening:
                return
            await db.run(cursors.advance, platform, read_to - OVERLAP_SECONDS)
            read_to = now()

    async def _scan_platform(self, platform: str, woken: asyncio.Event) -> None:
        services = self._services
        known = await services.db.run(conversations.active_since, platform, services.now() - RECENT_SECONDS)
        listed = await services.connections.channels[platform].history.places()
        threads: Sequence[Thread] = list(dict.fromkeys(filter(None, chain(*zip_longest(known, listed)))))
        for rounds in count(1):
            queue = iter(threads)
            threads = list(
                chain(*await asyncio.gather(*(self._scan_all(queue) for _ in range(SCANS_AT_ONCE))))
            )
            if not threads or woken.is_set():
                return
            await nap(backoff(rounds), woken)

    async def _scan_all(self, threads: Iterator[Thread]) -> list[Thread]:
        """Returns those that must be scanned again."""
        failed = []
        for thread in threads:
            try:
                await self._scan(thread)
            except Exception as error:  # noqa: BLE001 - one thread must not hold up the others
                log.warning("The history of %s will be read again: %r", thread.key, error)
                failed.append(thread)
        return failed

    async def _scan(self, thread: Thread) -> None:
        services, began = self._services, self._services.now()
        after = await services.db.run(_cursor, thread, began)
        try:
            async for message in services.connections.of(thread.place).history.since(thread, after):
                await self._receive(message)
        except Refused as refusal:
            log.info("The history of %s cannot be read: %s", thread.key, refusal)
        else:
            await services.db.run(cursors.advance, thread.key, began - OVERLAP_SECONDS)


def _floor(platform: str) -> str:
    return f"{platform} since"


def _has_history(conn: Connection, platform: str, connected_at: float) -> bool:
    """Nothing from before the first ever connection is answered."""
    floor = cursors.get(conn, _floor(platform))
    if floor is None:
        cursors.advance(conn, _floor(platform), connected_at)
    return floor is not None


def _cursor(conn: Connection, thread: Thread, now: float) -> float:
    own = cursors.get(conn, thread.key)
    general = max(cursors.get(conn, thread.platform) or 0, now - RECENT_SECONDS)
    if thread.id and (conversation := conversations.find(conn, thread)):
        after = own or min(general, conversation.joined_at)
    else:
        after = max(own or 0, general)
    return max(after, cursors.get(conn, _floor(thread.platform)) or now)
