"""The listed servers and their channels. Nothing in any other server is ever served."""

from collections.abc import Iterator, Mapping
from typing import Any

import discord

from bot.channels.discord.client import Client, Code, Rejected
from bot.domain.channel import TryLater
from bot.domain.people import Tier

ServerChannel = discord.abc.GuildChannel | discord.Thread
AnyChannel = ServerChannel | discord.DMChannel

_OUTAGE_SECONDS = 5


class Servers:
    def __init__(self, client: Client, tiers: Mapping[str, Tier]) -> None:
        self._client = client
        self.tiers = {int(server): tiers[server] for server in sorted(tiers, key=lambda s: -tiers[s])}
        """Highest tier first."""

    @property
    def bot(self) -> int:
        assert self._client.user is not None, "known from login on"
        return self._client.user.id

    def serves(self, server: int | None) -> bool:
        """None stands for DMs."""
        return server is None or server in self.tiers

    def joined(self) -> Iterator[discord.Guild]:
        return filter(None, map(self._client.get_guild, self.tiers))

    def missing(self) -> list[int]:
        return [server for server in self.tiers if self._client.get_guild(server) is None]

    def chats(self) -> Iterator[discord.TextChannel | discord.Thread]:
        """Every text channel and active thread."""
        for guild in self.joined():
            yield from guild.text_channels
            yield from guild.threads

    def cached(self, channel: int) -> ServerChannel | None:
        """Archived threads are not cached."""
        return next(filter(None, (guild.get_channel_or_thread(channel) for guild in self.joined())), None)

    async def channel(self, channel: int) -> AnyChannel:
        await self._client.settled()
        return self.cached(channel) or await self.fetch(channel)

    async def fetch(self, channel: int) -> AnyChannel:
        found = await self._client.ask(("channel", channel), lambda: self._client.fetch_channel(channel))
        if isinstance(found, discord.DMChannel):
            return found
        if isinstance(found, discord.abc.PrivateChannel) or not self.serves(found.guild.id):
            raise Rejected(Code.MISSING_ACCESS)
        if found.guild.unavailable:
            # Without the server's roles, nobody's permissions can be worked out.
            raise TryLater(_OUTAGE_SECONDS)
        return found


async def load(client: Client, server: int) -> discord.Guild:
    """Read a server over REST, and put it in the cache as the gateway would have."""
    http = client.http
    assert client.user, "known from login on"
    data: Any = await http.get_guild(server, with_counts=False)
    data["channels"] = await http.get_all_guild_channels(server)
    data["threads"] = (await http.get_active_threads(server))["threads"]
    data["members"] = [await http.get_member(server, client.user.id)]
    return client._connection._add_guild_from_data(data)
