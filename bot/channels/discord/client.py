"""discord.py's client, set up lean, with its failures put in the engine's terms."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from enum import IntEnum
from typing import Any, TypeVar

import discord

from bot.channels.discord.throttle import Throttle
from bot.channels.recent import Recent
from bot.domain.channel import Refused, TryLater

T = TypeVar("T")

_STARTING_SECONDS = 5
_NEXT_SERVER_SECONDS = 0.1
_PAUSE_SECONDS = 60
_SWEEP_SECONDS = 60
_PLACE_EVENTS = {
    *(f"guild_{what}_{how}" for what in ("channel", "role") for how in ("create", "update", "delete")),
    *("guild_join", "guild_update", "guild_remove", "member_update"),
}


class Code(IntEnum):
    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MEMBER = 10007
    UNKNOWN_MESSAGE = 10008
    UNKNOWN_USER = 10013
    UNKNOWN_INTERACTION = 10062
    MISSING_ACCESS = 50001
    WRONG_CHANNEL_TYPE = 50024
    THREAD_ARCHIVED = 50083
    THREAD_EXISTS = 160004


GONE = (Code.UNKNOWN_MESSAGE, Code.UNKNOWN_CHANNEL)


class Rejected(Refused):
    def __init__(self, code: int) -> None:
        super().__init__(f"{code:d}")
        self.code = code


class Client(discord.Client):
    def __init__(self, now: Callable[[], float]) -> None:
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        self.throttle = Throttle()
        super().__init__(
            intents=discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True),
            allowed_mentions=discord.AllowedMentions.none(),
            member_cache_flags=discord.MemberCacheFlags.none(),
            max_messages=None,
            # The least that discord.py accepts. It sleeps through shorter waits itself.
            max_ratelimit_timeout=30,
            http_trace=self.throttle.hooks,
        )
        self.listener: Callable[[str, tuple[Any, ...]], None] | None = None
        self.on_places_changed: Callable[[], None] = lambda: None
        self.synced = asyncio.Event()
        """Set once the session's servers and channels are in the cache."""
        self._awaited: set[int] = set()
        """The servers that the session has announced and not yet sent."""
        self.live = False
        """Whether events are keeping the cache up to date."""
        self._now = now
        self._limited: Recent[Hashable, float] = Recent(now)
        self._sweep_rarely()

    def _sweep_rarely(self) -> None:
        """discord.py walks all its rate-limit buckets whenever it adds one, which every new thread does."""
        sweep, swept = self.http._try_clear_expired_ratelimits, self._now()

        def now_and_then() -> None:
            nonlocal swept
            if self._now() - swept > _SWEEP_SECONDS:
                swept = self._now()
                sweep()

        self.http._try_clear_expired_ratelimits = now_and_then  # type: ignore[method-assign]

    def use_shards(self, count: int) -> None:
        """A new session empties discord.py's cache, which now holds other shards' servers too."""
        state = self._connection

        def parse_ready(data: Any) -> None:
            others = [guild for guild in self.guilds if guild.shard_id != data["shard"][0]]
            state.parse_ready(data)
            for guild in others:
                state._add_guild(guild)

        state.shard_count, state.parsers["READY"] = count, parse_ready

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        """Unlike an `on_` handler, which runs as a task of its own, this sees events in order."""
        match event:
            case "connect":
                self.live = True
                self.synced.clear()
                self._await_servers({guild.id for guild in self.guilds if guild.unavailable})
            case "guild_available":
                self._await_servers(self._awaited - {args[0].id})
            case "ready":
                self.synced.set()
            case "resumed" | "disconnect":
                self.live = event == "resumed"
            case _ if event in _PLACE_EVENTS:
                self.on_places_changed()
        if self.listener:
            self.listener(event, args)

    def _await_servers(self, servers: set[int]) -> None:
        """discord.py says "ready" after a spell with no new server, even when it has them all."""
        self._awaited = servers
        self._connection.guild_ready_timeout = _NEXT_SERVER_SECONDS if servers else 0

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        """No pause here: `connection` paces new sessions before it opens the socket."""

    async def settled(self) -> None:
        if not self.synced.is_set():
            try:
                await asyncio.wait_for(self.synced.wait(), _STARTING_SECONDS)
            except TimeoutError:
                raise TryLater(_STARTING_SECONDS) from None

    async def ask(self, about: Hashable, request: Callable[[], Awaitable[T]]) -> T:
        """Make a request. After a long 429, those `about` the same thing fail here until it has passed."""
        if (until := self._limited.get(about)) and until > self._now():
            raise TryLater(until - self._now())
        await self.settled()
        try:
            return await request()
        except discord.RateLimited as error:
            wait = error.retry_after
        except discord.HTTPException as error:
            if error.status >= 500:
                raise
            # A 401 means that the token was reset. What is waiting can go out once there is a new one.
            if error.status not in (401, 429):
                raise Rejected(error.code or error.status) from error
            wait = float(error.response.headers.get("Retry-After", _PAUSE_SECONDS))
        except asyncio.CancelledError:
            # Cancelled while it sleeps on a global 429, discord.py would block every request for good.
            self.http._global_over.set()
            raise
        self._limited.put(about, self._now() + wait)
        raise TryLater(wait)
