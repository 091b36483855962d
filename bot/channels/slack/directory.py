"""Who people are, and who can read a place."""

from collections.abc import Callable, Collection
from functools import partial

from bot.channels.slack.api import Api, Json, collect, pages
from bot.channels.slack.cache import Cache
from bot.channels.slack.incoming import key
from bot.channels.slack.installation import Identity, Installation
from bot.domain.channel import Deactivated, Place, Refused
from bot.domain.people import Speaker, Tier, id_of

FRESH_SECONDS = 300
ROSTER_SECONDS = 3600
"""A large workspace takes many calls to list, and `user_change` events correct the list meanwhile."""
FEW_MEMBERS = 10
"""Up to this many are looked up one by one. For more, the workspace's roster is cheaper."""
PATIENCE_SECONDS = 10
ROSTER_PATIENCE_SECONDS = 60


class SlackDirectory:
    def __init__(self, api: Api, installation: Installation, now: Callable[[], float]) -> None:
        self._api = api
        self._call = partial(api.call_patiently, PATIENCE_SECONDS)
        self._installation = installation
        self._users = Cache(self._fetch_user, FRESH_SECONDS, now)
        self._channels = Cache(self._fetch_channel, FRESH_SECONDS, now)
        self._members = Cache(self._fetch_members, FRESH_SECONDS, now)
        self._directs = Cache(self._open_direct, FRESH_SECONDS, now)
        self._roster = Cache(self._fetch_roster, ROSTER_SECONDS, now)
        self._caches = (self._users, self._channels, self._members, self._directs, self._roster)
        self._demoted: set[str] = set()
        """People whom the roster may wrongly vouch for."""

    async def speaker(self, person: str, place: str) -> Speaker:
        user = await self._users.get(id_of(person))
        if user.get("deleted"):
            raise Deactivated
        name = user.get("profile", {}).get("display_name") or user.get("real_name") or user.get("name")
        return Speaker(person, name or id_of(person), _tier(user, await self._installation.identity()))

    async def place(self, place: str) -> Place:
        channel = await self._channels.get(id_of(place))
        if channel.get("is_im"):
            return Place(Tier.GUEST, direct_with=key(channel["user"]))
        shared = channel.get("is_ext_shared") or channel.get("is_pending_ext_shared")
        if shared or not await self._only_members_read(id_of(place)):
            return Place(Tier.GUEST)
        return Place(Tier.MEMBER, by_readers=True)

    async def readers(self, place: str, people: Collection[str]) -> set[str]:
        members = await self._members.get(id_of(place))
        return {person for person in people if id_of(person) in members}

    async def direct(self, person: str) -> str:
        return key(await self._directs.get(id_of(person)))

    def notice(self, event: Json, me: Identity) -> None:
        """Forget what the event makes stale."""
        match event:
            case {"type": "member_joined_channel" | "member_left_channel", "channel": channel}:
                self._members.forget(channel)
            case {"type": "channel_shared" | "channel_unshared", "channel": channel}:
                self._channels.forget(channel)
                self._members.forget(channel)
            case {"type": "user_change", "user": user}:
                self._users.forget(user["id"])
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

    async def _fetch_user(self, id: str) -> Json:
        user: Json = (await self._call("users.info", user=id))["user"]
        return user

    async def _fetch_channel(self, id: str) -> Json:
        channel: Json = (await self._call("conversations.info", channel=id))["channel"]
        return channel

    async def _fetch_members(self, id: str) -> frozenset[str]:
        return frozenset(await collect(self._call, "conversations.members", "members", channel=id, limit=999))

    async def _open_direct(self, user: str) -> str:
        return str((await self._call("conversations.open", users=user))["channel"]["id"])

    async def _fetch_roster(self, team: str) -> frozenset[str]:
        """Everyone whose presence leaves a channel's clearance alone."""
        me = await self._installation.identity()
        call = partial(self._api.call_patiently, ROSTER_PATIENCE_SECONDS)
        listed = pages(call, "users.list", "members", team_id=team, limit=999)
        return frozenset([user["id"] async for page in listed for user in page if not _is_guest(user, me)])


def _tier(user: Json, me: Identity) -> Tier:
    # On Enterprise Grid a person may belong to several workspaces.
    teams = (user.get("team_id"), *user.get("enterprise_user", {}).get("teams", ()))
    limited = user.get("is_restricted") or user.get("is_ultra_restricted") or user.get("is_stranger")
    return Tier.GUEST if limited or me.team not in teams else Tier.MEMBER


def _is_guest(user: Json, me: Identity) -> bool:
    return not (user.get("is_bot") or user.get("deleted")) and _tier(user, me) is Tier.GUEST
