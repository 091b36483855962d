"""Who is in which server and role. Without the privileged members intent, it is learnt one by one."""

from collections.abc import Callable
from dataclasses import dataclass

import discord

from bot.channels.discord.client import Client, Code, Rejected
from bot.channels.recent import Recent

ABSENT = (Code.UNKNOWN_MEMBER, Code.UNKNOWN_USER)

_FRESH_SECONDS = 180
FOR_RIGHTS_SECONDS = 5
"""A message or click brings its sender's roles. Any other turn looks them up again."""


@dataclass(frozen=True, slots=True)
class _Membership:
    member: discord.Member | None
    at: float


class Members:
    def __init__(self, client: Client, now: Callable[[], float]) -> None:
        self._client = client
        self._now = now
        self._known: Recent[tuple[int, int], _Membership] = Recent(now, _FRESH_SECONDS)
        self._roles: Recent[tuple[int, int], tuple[int, ...]] = Recent(now)
        """Kept for good, but only for people who have any, so that a crowd does not push them out."""

    def saw(self, member: discord.Member) -> None:
        key = member.guild.id, member.id
        self._known.put(key, _Membership(member, self._now()))
        if not member.bot and (roles := tuple(role.id for role in member.roles if not role.is_default())):
            self._roles.put(key, roles)
        else:
            self._roles.forget(key)

    async def get(
        self, guild: discord.Guild, user: int, within: float = _FRESH_SECONDS
    ) -> discord.Member | None:
        if (known := self._known.get((guild.id, user))) and self._now() - known.at < within:
            return known.member
        try:
            member = await self._client.ask(("member", guild.id), lambda: guild.fetch_member(user))
        except Rejected as error:
            if error.code not in ABSENT:
                raise
            self._known.put((guild.id, user), _Membership(None, self._now()))
            self._roles.forget((guild.id, user))
            return None
        self.saw(member)
        return member

    async def holders(self, role: discord.Role) -> set[int]:
        """Those seen with it who still have it."""
        seen = [user for (_, user), roles in self._roles.items() if role.id in roles]
        present = [await self.get(role.guild, user) for user in seen]
        return {member.id for member in present if member and role in member.roles}
