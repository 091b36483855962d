"""Who people are and what they can read, without the privileged members intent."""

import re
from collections.abc import Callable, Collection
from functools import partial

import discord

from bot.channels.discord import names
from bot.channels.discord.client import Client, Code, Rejected
from bot.channels.discord.members import ABSENT, FOR_RIGHTS_SECONDS, Members
from bot.channels.discord.servers import ServerChannel, Servers
from bot.channels.discord.translate import channel_id, key_of, role_of, snowflake_of, thread_of
from bot.channels.recent import Recent
from bot.domain.channel import Deactivated, Place
from bot.domain.people import Speaker, Thread, Tier

_PARTNER_SECONDS = 600
_CHANNEL = re.compile(r"(?:https://[\w.]+/channels/[0-9]+/)?([0-9]{15,20})(?:/([0-9]{15,20}))?/?")


class DiscordDirectory:
    def __init__(self, client: Client, servers: Servers, now: Callable[[], float]) -> None:
        self._client = client
        self._servers = servers
        self._members = Members(client, now)
        self._partners: Recent[int, discord.User] = Recent(now, _PARTNER_SECONDS)
        """Who is at the other end of each DM."""

    def saw(self, author: discord.User | discord.Member, channel: discord.abc.Snowflake) -> None:
        """Keep what a live event says about its author, so that answering it takes no look-up."""
        if isinstance(author, discord.Member):
            self._members.saw(author)
        elif isinstance(channel, discord.DMChannel):
            self._partners.put(channel.id, author)

    def saw_mentioned(self, message: discord.Message) -> None:
        for user in message.mentions:
            if isinstance(user, discord.Member):
                self._members.saw(user)

    async def speaker(self, person: str, place: str) -> Speaker:
        await self._client.settled()
        user, where = snowflake_of(person), await self._locate(place)
        for guild in self._servers_of(where):
            if member := await self._members.get(guild, user, FOR_RIGHTS_SECONDS):
                return Speaker(person, member.display_name, self._servers.tiers[guild.id])
        for guild in self._servers.joined():
            if member := await self._members.get(guild, user, FOR_RIGHTS_SECONDS):
                return Speaker(person, member.display_name, Tier.GUEST)
        # An account outlives its job, so leaving every server is what ends a tier given in the config.
        raise Deactivated

    async def place(self, place: str) -> Place:
        where = await self._locate(place)
        if isinstance(where, discord.User):
            return Place(Tier.GUEST, direct_with=key_of(where.id))
        server = str(where.guild.id)
        open_to = server if names.open_to_all(where) else None
        return Place(self._servers.tiers[where.guild.id], name=where.name, within=server, open_to=open_to)

    async def readers(self, place: str, people: Collection[str], *, past: bool = False) -> set[str]:
        where = await self._locate(place)
        if isinstance(where, discord.User):
            return {key_of(where.id)}.intersection(people)
        return {person for person in people if await self._reads(where, snowflake_of(person), past=past)}

    async def direct(self, person: str) -> str:
        user = discord.Object(snowflake_of(person))
        channel = await self._client.ask(("direct", user.id), lambda: self._client.create_dm(user))
        self._partner_in(channel)
        return key_of(channel.id)

    async def find(self, written: str) -> list[Thread]:
        await self._client.settled()
        if link := _CHANNEL.fullmatch(written):
            opened_on_it = self._servers.cached(int(link[2])) if link[2] else None
            return [thread_of(opened_on_it or await self._servers.channel(int(link[1])))]
        name = written.lower()
        return [thread_of(channel) for channel in self._servers.chats() if channel.name.lower() == name]

    async def may_post(self, person: str, thread: Thread) -> bool:
        where, user = await self._locate(thread.place), snowflake_of(person)
        if isinstance(where, discord.User):
            return where.id == user and not thread.id
        # The thread's id alone decides where a post goes, so it must be one of that place.
        inner = await self._servers.channel(channel_id(thread))
        if (thread.id and thread_of(inner) != thread) or not isinstance(inner, discord.abc.Messageable):
            return False
        member = await self._members.get(where.guild, user, FOR_RIGHTS_SECONDS)
        if not member or (isinstance(inner, discord.Thread) and inner.locked):
            return False
        rights = (where.permissions_for(member), where.permissions_for(where.guild.me))
        writes = all(right.send_messages_in_threads if thread.id else right.send_messages for right in rights)
        return writes and await self._reads(where, user)

    async def timezone(self, person: str) -> str | None:
        return None

    async def groups(self, person: str, place: str, among: Collection[str]) -> set[str]:
        roles = {role: key for key in among if (role := role_of(key))}
        if not roles:
            return set()
        found: set[str] = set()
        for guild in self._servers_of(await self._locate(place)):
            relevant = any(map(guild.get_role, roles))
            if relevant and (member := await self._members.get(guild, snowflake_of(person))):
                found.update(roles[role.id] for role in member.roles if role.id in roles)
        return found

    async def members(self, group: str) -> set[str]:
        await self._client.settled()
        for guild in self._servers.joined():
            if role := guild.get_role(role_of(group) or 0):
                return set(map(key_of, await self._members.holders(role)))
        return set()

    def mentioned(self, text: str) -> set[str]:
        return set(map(key_of, names.people_in(text)))

    async def spell_out(self, text: str, place: str) -> str:
        return await names.spell_out(text, partial(self._name, place))

    async def _name(self, place: str, sigil: str, snowflake: int) -> str | None:
        """Only from the place's own server or, in a DM, the person's."""
        where = await self._locate(place)
        if sigil == "#":
            channel = self._servers.cached(snowflake)
            return channel.name if channel and await self._may_name(channel, where) else None
        for guild in self._servers_of(where):
            if isinstance(where, discord.User) and not await self._members.get(guild, where.id):
                continue
            if sigil == "@&" and (role := guild.get_role(snowflake)):
                return role.name.removeprefix("@")
            if sigil != "@&" and (member := await self._members.get(guild, snowflake)):
                return member.display_name
        return None

    async def _may_name(self, channel: ServerChannel, where: ServerChannel | discord.User) -> bool:
        if isinstance(where, discord.User):
            return await self._reads(channel, where.id)
        return names.known_to_readers(channel, where)

    def _servers_of(self, where: ServerChannel | discord.User) -> list[discord.Guild]:
        """The servers whose tiers and roles count there."""
        return list(self._servers.joined()) if isinstance(where, discord.User) else [where.guild]

    async def _locate(self, place: str) -> ServerChannel | discord.User:
        """A server's channel, or the person whose DM it is."""
        found = self._partners.get(snowflake_of(place)) or await self._servers.channel(snowflake_of(place))
        return self._partner_in(found) if isinstance(found, discord.DMChannel) else found

    def _partner_in(self, channel: discord.DMChannel) -> discord.User:
        if channel.recipient is None:
            raise Rejected(Code.UNKNOWN_USER)
        self._partners.put(channel.id, channel.recipient)
        return channel.recipient

    async def _reads(self, channel: ServerChannel, user: int, *, past: bool = False) -> bool:
        member = await self._members.get(channel.guild, user)
        may = channel.permissions_for(member) if member else discord.Permissions.none()
        if not may.view_channel or (past and not may.read_message_history):
            return False
        if isinstance(channel, discord.Thread) and channel.is_private():
            return await self._joined(channel, user)
        return True

    async def _joined(self, thread: discord.Thread, user: int) -> bool:
        try:
            await self._client.ask(("member", thread.id), lambda: thread.fetch_member(user))
        except Rejected as error:
            if error.code not in ABSENT:
                raise
            return False
        return True
