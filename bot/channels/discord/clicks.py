"""Answers button presses. Discord wants one acknowledgement within 3 s, and takes whispers after it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

import discord

from bot.channels.discord.client import Client, Code, Rejected
from bot.channels.discord.recent import Recent
from bot.domain.chat import Click

_TOKEN_SECONDS = 15 * 60


@dataclass(frozen=True, slots=True)
class _Press:
    interaction: discord.Interaction
    acknowledging: asyncio.Lock = field(default_factory=asyncio.Lock)


class Clicks:
    def __init__(self, client: Client, now: Callable[[], float]) -> None:
        self._client = client
        self._presses: Recent[str, _Press] = Recent(now, _TOKEN_SECONDS)

    def note(self, click: Click, interaction: discord.Interaction) -> None:
        if self._presses.get(click.id) is None:
            self._presses.put(click.id, _Press(interaction))

    async def acknowledge(self, click: Click) -> discord.Interaction:
        if (press := self._presses.get(click.id)) is None:
            raise Rejected(Code.UNKNOWN_INTERACTION)
        async with press.acknowledging:
            if not press.interaction.response.is_done():
                await self._client.ask(("click", click.id), press.interaction.response.defer)
        return press.interaction

    async def whisper(self, click: Click, text: str) -> None:
        # The engine may answer as soon as the click is stored, which is before it is acknowledged.
        followup = (await self.acknowledge(click)).followup
        await self._client.ask(
            ("click", click.id), lambda: followup.send(text, ephemeral=True, suppress_embeds=True)
        )
