"""A replica without the gateway reads over REST what the gateway would have told it of the servers."""

import asyncio
import logging
from collections.abc import Collection
from typing import NoReturn

import discord
from discord.http import Route

from bot.channels.discord.client import Client
from bot.channels.discord.servers import load
from bot.domain.gateway import Election

log = logging.getLogger(__name__)

REFRESH_SECONDS = 60
"""At the latest. The replica that holds the gateway says when something has changed."""
PAUSE_SECONDS = 1
PROBE_SECONDS = 5
PATIENCE_SECONDS = 10


async def stand_by(client: Client, servers: Collection[int], election: Election) -> NoReturn:
    while True:
        try:
            for server in servers:
                await asyncio.wait_for(_read(client, server), PATIENCE_SECONDS)
            client.synced.set()
            election.reaches(True)
            await asyncio.sleep(PAUSE_SECONDS)
            await _probe_until_stale(client, election)
        except Exception as error:  # noqa: BLE001 - whatever it was, reading again is safe
            log.warning("Discord is out of reach, so its work is left to other replicas: %r", error)
            election.reaches(False)
            await asyncio.sleep(PROBE_SECONDS)


async def _probe_until_stale(client: Client, election: Election) -> None:
    """With no socket to break, only a request can show that Discord is out of reach."""
    for _ in range(REFRESH_SECONDS // PROBE_SECONDS):
        if await election.until_places_change(PROBE_SECONDS):
            return
        await asyncio.wait_for(client.http.request(Route("GET", "/users/@me")), PATIENCE_SECONDS)


async def _read(client: Client, server: int) -> None:
    try:
        await load(client, server)
    except (discord.NotFound, discord.Forbidden):
        if left := client.get_guild(server):
            client._connection._remove_guild(left)
