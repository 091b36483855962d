"""The `Channel` for Discord."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import discord

from bot.channels.discord import render, slash, translate
from bot.channels.discord.clicks import Clicks
from bot.channels.discord.client import Client
from bot.channels.discord.connection import Connection
from bot.channels.discord.directory import DiscordDirectory
from bot.channels.discord.events import Events
from bot.channels.discord.history import DiscordHistory
from bot.channels.discord.live import DiscordLive
from bot.channels.discord.messages import Messages
from bot.channels.discord.sent import Sent
from bot.channels.discord.servers import Servers
from bot.channels.discord.threads import Threads
from bot.config.settings import DiscordSettings
from bot.domain.channel import Sink
from bot.domain.chat import Click, CommandSpec, MessageRef, Post, Sign
from bot.domain.errors import SetupError
from bot.domain.people import Thread

if TYPE_CHECKING:
    from bot.domain.gateway import Election


class DiscordChannel:
    platform = translate.PLATFORM
    upload_limit = 10 << 20

    def __init__(
        self,
        settings: DiscordSettings,
        env: Mapping[str, str],
        now: Callable[[], float] = time.time,
        commands: Sequence[CommandSpec] = (),
    ) -> None:
        token = _token(env)
        self.client = client = Client(now)
        servers = Servers(client, settings.servers)
        self.directory = DiscordDirectory(client, servers, now)
        self.history = DiscordHistory(client, servers)
        self._sent = Sent(self.history, now)
        self._threads = Threads(client, servers, now)
        self._messages = Messages(client, self._threads)
        self.live = DiscordLive(client, self._messages)
        self._clicks = Clicks(client, now)
        self.events = Events(client, servers, self.directory, self._sent, self._clicks)
        self._connection = Connection(client, token, settings.gateway_url, servers.tiers)
        self._commands = commands
        self._api_url = settings.api_url.rstrip("/")

    def share(self, election: "Election") -> None:
        self._connection.election = election
        self._sent.shared = True

    async def run(self, sink: Sink) -> None:
        # discord.py has this setting only for the whole process.
        discord.http.Route.BASE = self._api_url
        try:
            async with self.client, asyncio.TaskGroup() as tasks:
                tasks.create_task(self.events.deliver(sink), name="discord: events")
                tasks.create_task(slash.register(self.client, self._commands), name="discord: commands")
                await self._connection.keep()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            self.client.synced.clear()
            sink.disconnected(self.platform)

    def fits(self, text: str) -> bool:
        return render.fits(text)

    async def open(self, thread: Thread, title: str) -> None:
        await self._threads.open(thread, title)

    async def post(self, thread: Thread, post: Post, key: str) -> MessageRef:
        ref = await self._messages.post(thread, post, key)
        self._sent.note(key, ref)
        return ref

    async def find(self, thread: Thread, post: Post, key: str, since: float) -> MessageRef | None:
        return await self._sent.find(thread, post, key, since)

    async def edit(self, ref: MessageRef, post: Post | None) -> bool:
        return await self._messages.edit(ref, post)

    async def mark(self, ref: MessageRef, sign: Sign) -> None:
        await self._messages.mark(ref, sign)

    async def whisper(self, click: Click, text: str) -> None:
        await self._clicks.whisper(click, text)


def _token(env: Mapping[str, str]) -> str:
    token = env.get("DISCORD_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        problem = "holds more than a token" if token else "is not set"
        raise SetupError(
            f"DISCORD_TOKEN {problem}. Set it to the token from your application's Bot page at "
            "https://discord.com/developers/applications, or remove [discord] from the config."
        )
    return token
