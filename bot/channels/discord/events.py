"""Hands live events to the engine, in the order in which they came."""

import asyncio
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, NoReturn

import discord

from bot.channels.discord import forms, slash, translate
from bot.channels.discord.clicks import Clicks
from bot.channels.discord.client import Client
from bot.channels.discord.directory import DiscordDirectory
from bot.channels.discord.sent import Sent
from bot.channels.discord.servers import Servers
from bot.channels.discord.translate import PLATFORM
from bot.domain.channel import Sink
from bot.domain.chat import COMMAND, FORM, Changed, Click, Incoming, MessageRef

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _FormWanted:
    press: discord.Interaction
    value: str


Event = Incoming | Changed | Click | _FormWanted

_SESSION = {"connect", "resumed", "disconnect"}
_SERVER = {"guild_available", "guild_join"}
_CHAT = {"message", "interaction", "raw_message_edit", "raw_message_delete", "raw_bulk_message_delete"}


class Events:
    def __init__(
        self, client: Client, servers: Servers, directory: DiscordDirectory, sent: Sent, clicks: Clicks
    ) -> None:
        self._client = client
        self._servers = servers
        self._directory = directory
        self._sent = sent
        self._clicks = clicks
        self._queue: asyncio.Queue[tuple[str, tuple[Any, ...]]] = asyncio.Queue()
        client.listener = self._arrived

    def _arrived(self, name: str, args: tuple[Any, ...]) -> None:
        # A server that turns up once the session is under way may hold messages that were missed.
        late_server = name in _SERVER and self._client.synced.is_set() and self._servers.serves(args[0].id)
        if name in _CHAT or name in _SESSION or late_server:
            self._queue.put_nowait((name, args))

    async def deliver(self, sink: Sink) -> NoReturn:
        """Events are stored side by side, so that a burst can share a commit."""
        async with asyncio.TaskGroup() as storing:
            while True:
                name, args = await self._queue.get()
                if name not in _CHAT:
                    await self._report(name, sink)
                    continue
                try:
                    async for event in self._translate(args[0]):
                        storing.create_task(self._store(event, sink), name="discord: store an event")
                except Exception:
                    # One event must not end the connection. Catching up finds a message that this lost.
                    log.exception("Could not take in a Discord event")
                    await self._report("resumed" if self._client.live else "disconnect", sink)

    async def _report(self, name: str, sink: Sink) -> None:
        if name == "disconnect":
            sink.disconnected(PLATFORM)
            return
        if name == "connect":
            await self._client.synced.wait()
            for server in self._servers.missing():
                log.warning("The bot is not in Discord server %s. Invite it, or correct the id.", server)
        sink.connected(PLATFORM)

    async def _store(self, event: Event, sink: Sink) -> None:
        try:
            if isinstance(event, _FormWanted):
                await self._clicks.open_form(event.press, event.value)
                return
            await sink.receive(event)
            if isinstance(event, Click):
                await self._clicks.acknowledge(event)
        except Exception:
            # Discord never redelivers. The engine rescans by itself, and a lost click shows as failed.
            log.exception("Could not store or acknowledge a Discord event")

    async def _translate(self, raw: object) -> AsyncIterator[Event]:
        match raw:
            case discord.Message() if raw.nonce and raw.author.id == self._servers.bot:
                self._sent.note(str(raw.nonce), translate.ref_of(raw))
            case discord.Message() if self._heeds(raw):
                yield await self._incoming(raw)
            case discord.RawMessageUpdateEvent(message=message) if message.edited_at and self._heeds(message):
                text = translate.text_of(message, self._servers.bot)
                yield Changed(PLATFORM, translate.ref_of(message), text)
            case discord.RawMessageDeleteEvent() | discord.RawBulkMessageDeleteEvent():
                for deletion in self._deletions(raw):
                    yield deletion
            case discord.Interaction() if click := self._click(raw):
                yield click

    def _heeds(self, message: discord.Message) -> bool:
        direct = isinstance(message.channel, discord.DMChannel)
        served = direct or bool(message.guild and self._servers.serves(message.guild.id))
        return served and translate.spoken(message, self._servers.bot)

    async def _incoming(self, message: discord.Message) -> Incoming:
        channel: discord.abc.Snowflake = message.channel
        if isinstance(channel, discord.PartialMessageable):
            channel = await self._servers.channel(channel.id)
        self._directory.saw(message.author, channel)
        self._directory.saw_mentioned(message)
        incoming = translate.incoming(message, channel, self._servers.bot)
        if incoming.mentions_bot:
            self._client.throttle.expect_answer()
        return incoming

    def _deletions(
        self, raw: discord.RawMessageDeleteEvent | discord.RawBulkMessageDeleteEvent
    ) -> list[Changed]:
        if not self._servers.serves(raw.guild_id):
            return []
        ids = [raw.message_id] if isinstance(raw, discord.RawMessageDeleteEvent) else raw.message_ids
        refs = (MessageRef(str(raw.channel_id), str(message)) for message in ids)
        return [Changed(PLATFORM, ref, None) for ref in refs if ref not in self._sent]

    def _click(self, interaction: discord.Interaction) -> Click | _FormWanted | None:
        channel, value = interaction.channel, interaction.custom_id or ""
        if not (channel and self._servers.serves(interaction.guild_id)):
            return None
        match interaction.type:
            case discord.InteractionType.component if value.startswith(FORM):
                return _FormWanted(interaction, value)
            case discord.InteractionType.component:
                text = ""
            case discord.InteractionType.modal_submit:
                text = forms.typed(interaction)
            case discord.InteractionType.application_command if typed := slash.typed(interaction):
                value, text = COMMAND, typed
            case _:
                return None
        self._directory.saw(interaction.user, channel)
        person = translate.key_of(interaction.user.id)
        click = Click(str(interaction.id), translate.thread_of(channel), person, value, text)
        self._clicks.note(click, interaction)
        return click
