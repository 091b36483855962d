"""Reads a channel's past."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

import discord

from bot.channels.discord import downloads, translate
from bot.channels.discord.client import Client, Code, Rejected
from bot.channels.discord.servers import AnyChannel, Servers
from bot.domain.channel import TryLater
from bot.domain.chat import Attachment, Incoming, MessageRef
from bot.domain.people import Thread

T = TypeVar("T")

_PAGE = 100
_REQUESTS_PER_SECOND = 25
"""Half of Discord's global limit."""


class DiscordHistory:
    def __init__(self, client: Client, servers: Servers) -> None:
        self._client = client
        self._servers = servers
        self._next_request = 0.0
        self._reading: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def places(self) -> list[Thread]:
        await self._client.synced.wait()
        return [translate.thread_of(channel) for channel in self._servers.chats() if _readable(channel)]

    async def since(self, thread: Thread, after: float) -> AsyncIterator[Incoming]:
        await self._client.synced.wait()
        channel: AnyChannel | None = self._servers.cached(translate.channel_id(thread))
        if channel is None or not self._client.live:
            channel = await self._patiently(partial(self._fetch, thread))
        if channel is None or _quiet(channel, after):
            return
        async for message in _messages(partial(self._patient_page, channel), after):
            for incoming in self._heard(message, channel):
                yield incoming
            if message.flags.has_thread and not isinstance(channel, discord.Thread):
                async for reply in self.since(Thread(thread.place, str(message.id)), after):
                    yield reply

    async def before(self, thread: Thread, ref: MessageRef, most: int) -> list[Incoming]:
        if most < 1 or ref.id == thread.id:
            return []
        channel = await self._channel(thread)
        if channel is None:
            return []
        page = await self._read(channel, before=discord.Object(int(ref.id)))
        opening = await self._opening(channel, page)
        latest = (message for message in reversed(page) if str(message.id) != thread.id)
        others = [each for message in latest for each in self._heard(message, channel)]
        return opening + others[max(0, len(others) + len(opening) - most) :]

    def download(self, ref: MessageRef, attachment: Attachment) -> AsyncIterator[bytes]:
        return downloads.download(self._client, ref, attachment)

    async def own(self, thread: Thread, after: float) -> list[discord.Message]:
        """The bot's own messages, oldest first. An answer is waiting on this, so it is not paced."""
        channel = await self._channel(thread)
        if channel is None:
            return []
        messages = _messages(partial(self._page, channel), after)
        return [message async for message in messages if message.author.id == self._servers.bot]

    async def _opening(self, thread: AnyChannel, page: list[discord.Message]) -> list[Incoming]:
        """A thread hangs from a message in its channel, if from any. A forum post holds its own."""
        if not isinstance(thread, discord.Thread) or thread.is_private():
            return []
        home = thread.parent if isinstance(thread.parent, discord.TextChannel) else thread
        try:
            message = discord.utils.get(page, id=thread.id) or await self._client.ask(
                ("message", home.id), lambda: home.fetch_message(thread.id)
            )
        except Rejected as error:
            if error.code != Code.UNKNOWN_MESSAGE:
                raise
            return []
        return self._heard(message, home)

    def _heard(self, message: discord.Message, channel: AnyChannel) -> list[Incoming]:
        bot = self._servers.bot
        return [translate.incoming(message, channel, bot)] if translate.spoken(message, bot) else []

    async def _channel(self, thread: Thread) -> AnyChannel | None:
        return self._servers.cached(translate.channel_id(thread)) or await self._fetch(thread)

    async def _fetch(self, thread: Thread) -> AnyChannel | None:
        """None for a thread that was never opened, or has been deleted."""
        try:
            return await self._servers.fetch(translate.channel_id(thread))
        except Rejected as error:
            if error.code != Code.UNKNOWN_CHANNEL:
                raise
            return None

    async def _page(self, channel: AnyChannel, after: int) -> list[discord.Message]:
        return await self._read(channel, after=discord.Object(after))

    async def _read(
        self, channel: AnyChannel, after: discord.Object | None = None, before: discord.Object | None = None
    ) -> list[discord.Message]:
        """One page, starting next to the given message."""
        if not isinstance(channel, discord.abc.Messageable):
            return []
        # Without the permission Discord answers with an empty list, which would pass for silence.
        if not _readable(channel):
            raise Rejected(Code.MISSING_ACCESS)

        async def read() -> list[discord.Message]:
            return [message async for message in channel.history(limit=_PAGE, after=after, before=before)]

        return await self._client.ask(("history", channel.id), read)

    async def _patient_page(self, channel: AnyChannel, after: int) -> list[discord.Message]:
        # A thread is reached both by itself and through its channel. A 429 for one holds for both.
        async with self._reading.setdefault(channel.id, asyncio.Lock()):
            return await self._patiently(partial(self._page, channel, after))

    async def _patiently(self, request: Callable[[], Awaitable[T]]) -> T:
        while True:
            slot = max(self._next_request, time.monotonic())
            self._next_request = slot + 1 / _REQUESTS_PER_SECOND
            await asyncio.sleep(slot - time.monotonic())
            try:
                return await request()
            except TryLater as later:
                await asyncio.sleep(later.seconds)


async def _messages(
    page_after: Callable[[int], Awaitable[list[discord.Message]]], after: float
) -> AsyncIterator[discord.Message]:
    cursor = translate.snowflake_before(after)
    while True:
        page = await page_after(cursor)
        for message in page:
            if translate.time_of(message.id) > after:
                yield message
        if len(page) < _PAGE:
            return
        cursor = page[-1].id


def _quiet(channel: AnyChannel, after: float) -> bool:
    if not isinstance(channel, discord.TextChannel | discord.Thread):
        return False
    return channel.last_message_id is None or translate.time_of(channel.last_message_id) <= after


def _readable(channel: AnyChannel) -> bool:
    if isinstance(channel, discord.DMChannel):
        return True
    if isinstance(channel, discord.Thread) and channel.parent is None:
        return False
    allowed = channel.permissions_for(channel.guild.me)
    return allowed.view_channel and allowed.read_message_history
