"""Who people are and what they can read, without the privileged members intent."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import discord

from bot.channels.discord.client import Client, Code, Rejected
from bot.channels.discord.recent import Recent
from bot.channels.discord.servers import ServerChannel, Servers
from bot.channels.discord.translate import key_of, snowflake_of
from bot.domain.channel import Place
from bot.domain.people import Speaker, Tier

_FRESH_SECONDS = 180
_ABSENT = (Code.UNKNOWN_MEMBER, Code.UNKNOWN_USER)


@dataclass(frozen=True, slots=True)
class _Membership:
    member: discord.Member | None


class DiscordDirectory:
    def __init__(self, client: Client, servers: Servers, now: Callable[[], float]) -> None:
        self._client = client
        self._servers = servers
        self._memberships: Recent[tuple[int, int], _Membership] = Recent(now, _FRESH_SECONDS)
        self._partners: Recent[int, discord.User] = Recent(now)
        """Who is at the other end of each DM."""

    def saw(self, author: discord.User | discord.Member, channel: discord.abc.Snowflake) -> None:
        """Keep what a live event says about its author, so that answering it takes no look-up."""
        if isinstance(author, discord.Member):
            self._memberships.put((author.guild.id, author.id), _Membership(author))
        elif isinstance(channel, discord.DMChannel):
            self._partners.put(channel.id, author)

    async def speaker(self, person: str, place: str) -> Speaker:
        user, where = snowflake_of(person), await self._locate(place)
        for guild in self._servers.joined() if isinstance(where, discord.User) else [where.guild]:
            if member := await self._member(guild, user):
                return Speaker(person, member.display_name, self._servers.tiers[guild.id])
        named = isinstance(where, discord.User) and where.id == user and where.display_name
        return Speaker(person, named or person, Tier.GUEST)

    async def place(self, place: str) -> Place:
        where = await self._locate(place)
        if isinstance(where, discord.User):
            return Place(Tier.GUEST, direct_with=key_of(where.id))
        return Place(self._servers.tiers[where.guild.id])

    async def readers(self, place: str, people: Collection[str]) -> set[str]:
        where = await self._locate(place)
        if isinstance(where, discord.User):
            return {key_of(where.id)}.intersection(people)
        return {person for person in people if await self._reads(where, snowflake_of(person))}

    async def direct(self, person: str) -> str:
        user = discord.Object(snowflake_of(person))
        channel = await self._client.ask(("direct", user.id), lambda: self._client.create_dm(user))
        self._partner_in(channel)
        return key_of(channel.id)

    async def _locate(self, place: str) -> ServerChannel | discord.User:
        """A server's channel, or the person whose DM it is."""
        found = self._partners.get(snowflake_of(place)) or await self._servers.channel(snowflake_of(place))
        return self._partner_in(found) if isinstance(found, discord.DMChannel) else found

    def _partner_in(self, channel: discord.DMChannel) -> discord.User:
        if channel.recipient is None:
            raise Rejected(Code.UNKNOWN_USER)
        self._partners.put(channel.id, channel.recipient)
        return channel.recipient

    async def _member(self, guild: discord.Guild, user: int) -> discord.Member | None:
        if known := self._memberships.get((guild.id, user)):
            return known.member
        try:
            member = await self._client.ask(("member", guild.id), lambda: guild.fetch_member(user))
        except Rejected as error:
            if error.code not in _ABSENT:
                raise
            member = None
        self._memberships.put((guild.id, user), _Membership(member))
        return member

    async def _reads(self, channel: ServerChannel, user: int) -> bool:
        member = await self._member(channel.guild, user)
        if member is None or not channel.permissions_for(member).view_channel:
            return False
        if isinstance(channel, discord.Thread) and channel.is_private():
            return await self._joined(channel, user)
        return True

    async def _joined(self, thread: discord.Thread, user: int) -> bool:
        try:
            await self._client.ask(("member", thread.id), lambda: thread.fetch_member(user))
        except Rejected as error:
            if error.code not in _ABSENT:
                raise
            return False
        return True
