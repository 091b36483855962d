"""Answers interactions. Discord wants one acknowledgement within 3 s, and takes whispers after it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import discord

from bot.channels.discord import forms, render
from bot.channels.discord.client import Client, Code, Rejected
from bot.channels.recent import Recent
from bot.delivery.split import split
from bot.domain.chat import Click, Post

_TOKEN_SECONDS = 15 * 60


@dataclass(slots=True)
class _Press:
    followup: discord.Webhook
    unacknowledged: discord.Interaction | None
    """Let go of as soon as it can be, since it holds the whole message and member."""
    acknowledging: asyncio.Lock = field(default_factory=asyncio.Lock)


class Clicks:
    def __init__(self, client: Client, now: Callable[[], float]) -> None:
        self._client = client
        self._presses: Recent[str, _Press] = Recent(now, _TOKEN_SECONDS)

    def note(self, click: Click, interaction: discord.Interaction) -> None:
        if self._presses.get(click.id) is None:
            self._presses.put(click.id, _Press(interaction.followup, interaction))

    async def open_form(self, press: discord.Interaction, value: str) -> None:
        form = forms.opened_by(press, value)
        await self._client.ask(("click", press.id), lambda: press.response.send_modal(form))

    async def acknowledge(self, click: Click) -> discord.Webhook:
        if (press := self._presses.get(click.id)) is None:
            raise Rejected(Code.UNKNOWN_INTERACTION)
        async with press.acknowledging:
            if press.unacknowledged:
                # A command shows its sender "thinking" until the whisper. A button or form shows nothing.
                defer = partial(press.unacknowledged.response.defer, ephemeral=True)
                await self._client.ask(("click", click.id), defer)
                press.unacknowledged = None
        return press.followup

    async def whisper(self, click: Click, text: str) -> None:
        # The engine may answer as soon as the click is stored, which is before it is acknowledged.
        followup = await self.acknowledge(click)
        for part in split(text, render.fits):
            send = partial(followup.send, render.content(Post(part)), ephemeral=True, suppress_embeds=True)
            await self._client.ask(("click", click.id), send)
