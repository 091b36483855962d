"""Opens threads, once each."""

import asyncio
from collections.abc import Callable
from weakref import WeakValueDictionary

import discord

from bot.channels.discord import render, translate
from bot.channels.discord.client import Client, Code, Rejected
from bot.channels.discord.servers import Servers
from bot.channels.recent import Recent
from bot.domain.people import Thread

_REMEMBERED_SECONDS = 300


class Threads:
    def __init__(self, client: Client, servers: Servers, now: Callable[[], float]) -> None:
        self._client = client
        self._servers = servers
        self._opened: Recent[str, bool] = Recent(now, _REMEMBERED_SECONDS)
        """Those that the gateway may not have reported."""
        self._opening: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def open(self, thread: Thread, title: str) -> None:
        if not thread.id or self._opened.get(thread.id):
            return
        # Progress and the answer may both ask, and a second request would use up the rate limit.
        async with self._opening.setdefault(thread.id, asyncio.Lock()):
            if not self._opened.get(thread.id):
                await self._open(thread, title)

    async def _open(self, thread: Thread, title: str) -> None:
        parent = await self._servers.channel(translate.snowflake_of(thread.place))
        if not self._servers.cached(int(thread.id)):
            try:
                await self._create(parent, int(thread.id), title)
            except Rejected as error:
                # An archived thread may exist where none can be made: in a forum, or on no message.
                if error.code != Code.THREAD_EXISTS and not await self._exists(int(thread.id)):
                    raise
            self._opened.put(thread.id, True)

    async def unarchive(self, thread: int) -> None:
        found = await self._servers.fetch(thread)
        if isinstance(found, discord.Thread):
            await self._client.ask(("unarchive", thread), lambda: found.edit(archived=False))

    async def _create(self, parent: discord.abc.Snowflake, message: int, title: str) -> None:
        if not isinstance(parent, discord.TextChannel):
            raise Rejected(Code.WRONG_CHANNEL_TYPE)
        starter, name = parent.get_partial_message(message), render.thread_name(title)
        await self._client.ask(("open", message), lambda: starter.create_thread(name=name))

    async def _exists(self, thread: int) -> bool:
        try:
            await self._servers.fetch(thread)
        except Rejected:
            return False
        return True
