"""Who people are, and who can read a place."""

import asyncio
import logging
import re
from collections import deque
from collections.abc import Callable, Collection
from functools import partial

from bot.channels.slack import names
from bot.channels.slack.api import Api, Json, collect, pages
from bot.channels.slack.cache import Cache
from bot.channels.slack.incoming import key
from bot.channels.slack.installation import Identity, Installation
from bot.channels.slack.joined import CHANNELS, joined
from bot.domain.channel import Deactivated, Place, Refused, TryLater
from bot.domain.people import Speaker, Thread, Tier, id_of

log = logging.getLogger(__name__)

GROUP = key("group:")
FRESH_SECONDS = 300
ROSTER_SECONDS = 3600
"""A large workspace takes many calls to list, and `user_change` events correct the list meanwhile."""
FEW_MEMBERS = 10
"""Up to this many are looked up one by one. For more, the workspace's roster is cheaper."""
PATIENCE_SECONDS = 10
ROSTER_PATIENCE_SECONDS = 60
NAMES_PER_MINUTE = 30
"""Anyone can fill a message with ids, and look-ups that decide rights share the same rate limits."""
_CHANNEL = re.compile(r"[CGD](?=.*[0-9])[A-Z0-9]{2,}")
_LINK = re.compile(r"https://[\w.-]+/archives/([CGD][A-Z0-9]+)(?:/p([0-9]{10})([0-9]{6}))?/?(?:\?.*)?")
_IN_THREAD = re.compile(r"[?&;]thread_ts=([0-9]{10}\.[0-9]{6})")


class SlackDirectory:
    def __init__(self, api: Api, installation: Installation, now: Callable[[], float]) -> None:
        self._api = api
        self._call = partial(api.call_patiently, PATIENCE_SECONDS)
        self._installation = installation
        self._now = now
        self._named: deque[float] = deque(maxlen=NAMES_PER_MINUTE)
        self._users = Cache(self._fetch_user, FRESH_SECONDS, now)
        self._channels = Cache(self._fetch_channel, FRESH_SECONDS, now)
        self._members = Cache(self._fetch_members, FRESH_SECONDS, now)
        self._directs = Cache(self._open_direct, FRESH_SECONDS, now)
        self._roster = Cache(self._fetch_roster, ROSTER_SECONDS, now)
        self._groups = Cache(self._fetch_group, FRESH_SECONDS, now)
        self._joined = Cache(self._fetch_joined, FRESH_SECONDS, now)
        self._caches = (
            self._users,
            self._channels,
            self._members,
            self._directs,
            self._roster,
            self._groups,
            self._joined,
        )
        self._demoted: set[str] = set()
        """People whom the roster may wrongly vouch for."""

    async def speaker(self, person: str, place: str) -> Speaker:
        user = await self._users.get(id_of(person))
        if user.get("deleted"):
            raise Deactivated
        return Speaker(person, _name(user), _tier(user, await self._installation.identity()))

    async def user(self, id: str) -> Json:
        return await self._users.get(id)

    async def place(self, place: str) -> Place:
        channel = await self._channels.get(id_of(place))
        if channel.get("is_im"):
            return Place(Tier.GUEST, direct_with=key(channel["user"]))
        shared = channel.get("is_ext_shared") or channel.get("is_pending_ext_shared")
        name, team = channel.get("name", ""), (await self._installation.identity()).team
        open_to = None if channel.get("is_private", True) else team
        if shared or not await self._only_members_read(id_of(place)):
            return Place(Tier.GUEST, name=name, open_to=open_to)
        return Place(Tier.MEMBER, by_readers=True, name=name, within=team, open_to=open_to)

    async def readers(self, place: str, people: Collection[str], *, past: bool = False) -> set[str]:
        members = await self._members.get(id_of(place))
        return {person for person in people if id_of(person) in members}

    async def direct(self, person: str) -> str:
        return key(await self._directs.get(id_of(person)))

    async def find(self, written: str) -> list[Thread]:
        if link := _LINK.fullmatch(written):
            reply = _IN_THREAD.search(written)
            message = f"{link[2]}.{link[3]}" if link[2] else ""
            return [Thread(key(link[1]), reply[1] if reply else message)]
        if _CHANNEL.fullmatch(written):
            return [Thread(key(written))]
        return [Thread(key(id)) for name, id in await self._joined.get("") if name == written.lower()]

    async def may_post(self, person: str, thread: Thread) -> bool:
        channel, user = await self._channels.get(id_of(thread.place)), id_of(person)
        if channel.get("is_im"):
            return bool(channel["user"] == user)
        if channel.get("is_archived") or channel.get("is_read_only") or channel.get("is_member") is False:
            return False
        if only := channel.get("properties", {}).get("posting_restricted_to"):
            admin = "admin" in only.get("type", ()) and (await self._users.get(user)).get("is_admin")
            if not (admin or user in only.get("user", ())):
                return False
        return bool(await self.readers(thread.place, [person]))

    async def timezone(self, person: str) -> str | None:
        return (await self._users.get(id_of(person))).get("tz")

    async def groups(self, person: str, place: str, among: Collection[str]) -> set[str]:
        ours = [group for group in among if group.startswith(GROUP)]
        members = await asyncio.gather(*map(self.members, ours))
        return {group for group, people in zip(ours, members, strict=True) if person in people}

    async def members(self, group: str) -> set[str]:
        return set(await self._groups.get(group.removeprefix(GROUP)))

    def mentioned(self, text: str) -> set[str]:
        return set(map(key, names.people_in(text)))

    async def spell_out(self, text: str, place: str) -> str:
        if "<" not in text:
            return text
        return await names.spell_out(text, self._person_name, partial(self._channel_name, place))

    def notice(self, event: Json, me: Identity) -> None:
        """Forget what the event makes stale."""
        match event:
            case {"type": "member_joined_channel" | "member_left_channel", "channel": channel}:
                self._members.forget(channel)
                if event.get("user") == me.user:
                    self._channels.forget(channel)
                    self._joined.clear()
            case {"type": "channel_shared" | "channel_unshared", "channel": channel}:
                self._channels.forget(channel)
                self._members.forget(channel)
            case {"type": "subteam_members_changed", "subteam_id": group} | {
                "type": "subteam_updated",
                "subteam": {"id": group},
            }:
                self._groups.forget(group)
            case {"type": "user_change", "user": user}:
                self._users.forget(user["id"])
                if user.get("deleted"):
                    self._groups.clear()
                if _is_guest(user, me):
                    self._demoted.add(user["id"])

    def clear(self) -> None:
        for cache in self._caches:
            cache.clear()

    def cancel(self) -> None:
        for cache in self._caches:
            cache.cancel()

    async def _only_members_read(self, channel: str) -> bool:
        """Guests and outsiders can read only the channels that they are in, even public ones."""
        me = await self._installation.identity()
        try:
            doubtful = await self._members.get(channel)
            if len(doubtful) > FEW_MEMBERS:
                doubtful = (doubtful - await self._roster.get(me.team)) | (doubtful & self._demoted)
            for member in doubtful - {me.user}:
                if _is_guest(await self._users.get(member), me):
                    return False
        except Refused:
            return False
        return True

    async def _person_name(self, id: str) -> str:
        return _name(await self._sparingly(self._users, id))

    async def _channel_name(self, place: str, id: str) -> str | None:
        """Only full members may know of a public channel, and only its own people of a private one."""
        channel = await self._sparingly(self._channels, id)
        if key(id) == place or (not channel.get("is_private", True) and await self._for_members(place)):
            return channel.get("name")
        return None

    async def _sparingly(self, cache: Cache[Json], id: str) -> Json:
        if id not in cache:
            if len(self._named) == NAMES_PER_MINUTE and (wait := self._named[0] + 60 - self._now()) > 0:
                raise TryLater(wait)
            self._named.append(self._now())
        return await cache.get(id)

    async def _for_members(self, place: str) -> bool:
        found = await self.place(place)
        if found.direct_with is None:
            return found.clearance is Tier.MEMBER
        reader = await self._users.get(id_of(found.direct_with))
        return _tier(reader, await self._installation.identity()) is Tier.MEMBER

    async def _fetch_group(self, id: str) -> frozenset[str]:
        try:
            return frozenset(map(key, (await self._call("usergroups.users.list", usergroup=id))["users"]))
        except Refused as refused:
            if str(refused) not in ("no_such_subteam", "plan_upgrade_required"):
                raise
            log.warning("Slack has no user group %s (%s), so nobody is in it", id, refused)
            return frozenset()

    async def _fetch_user(self, id: str) -> Json:
        user: Json = (await self._call("users.info", user=id))["user"]
        return user

    async def _fetch_channel(self, id: str) -> Json:
        channel: Json = (await self._call("conversations.info", channel=id))["channel"]
        return channel

    async def _fetch_members(self, id: str) -> frozenset[str]:
        return frozenset(await collect(self._call, "conversations.members", "members", channel=id, limit=999))

    async def _fetch_joined(self, _: str) -> list[tuple[str, str]]:
        """The name and id of each channel that the bot is in."""
        return [(channel["name"], channel["id"]) for channel in await joined(self._call, CHANNELS)]

    async def _open_direct(self, user: str) -> str:
        return str((await self._call("conversations.open", users=user))["channel"]["id"])

    async def _fetch_roster(self, team: str) -> frozenset[str]:
        """Everyone whose presence leaves a channel's clearance alone."""
        me = await self._installation.identity()
        call = partial(self._api.call_patiently, ROSTER_PATIENCE_SECONDS)
        listed = pages(call, "users.list", "members", team_id=team, limit=999)
        return frozenset([user["id"] async for page in listed for user in page if not _is_guest(user, me)])


def _name(user: Json) -> str:
    return str(
        user.get("profile", {}).get("display_name") or user.get("real_name") or user.get("name") or user["id"]
    )


def _tier(user: Json, me: Identity) -> Tier:
    # On Enterprise Grid a person may belong to several workspaces.
    teams = (user.get("team_id"), *user.get("enterprise_user", {}).get("teams", ()))
    limited = user.get("is_restricted") or user.get("is_ultra_restricted") or user.get("is_stranger")
    return Tier.GUEST if limited or me.team not in teams else Tier.MEMBER


def _is_guest(user: Json, me: Identity) -> bool:
    return not (user.get("is_bot") or user.get("deleted")) and _tier(user, me) is Tier.GUEST
