"""Keeps the gateway connected.

This replaces `Client.connect`, which reopens a closed socket with no pause, fails if its very first
attempt does, and lets its waits grow to 17 minutes.
"""

import asyncio
import logging
import random
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NoReturn

import aiohttp
import discord
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from yarl import URL

from bot.channels.discord.client import Client
from bot.domain.errors import SetupError

if TYPE_CHECKING:
    from bot.domain.gateway import Election

log = logging.getLogger(__name__)

BAD_TOKEN = (
    "Discord rejected DISCORD_TOKEN. At https://discord.com/developers/applications open your application, "
    "choose Bot > Reset Token, and set DISCORD_TOKEN to the new token."
)
_FATAL_CLOSES = {
    4004: BAD_TOKEN,
    4014: (
        "Discord refused the Message Content intent. At https://discord.com/developers/applications open "
        "your application, and under Bot > Privileged Gateway Intents turn on Message Content Intent."
    ),
}
_WRONG_SHARDS = (4010, 4011)
_SESSION_OVER = (4003, 4007, 4009)
_NETWORK_ERRORS = (
    OSError,
    aiohttp.ClientError,
    discord.HTTPException,
    discord.RateLimited,
    discord.GatewayNotFound,
)
_OPENING_SECONDS = 30
_CLOSING_SECONDS = 1
_STEADY_SECONDS = 10
_FAILURES_TO_STEP_DOWN = 6
_IDENTIFY_SECONDS = 5.5
"""Discord allows each bucket of shards one new session in five seconds."""

Shard = int | None


def backoff(failures: int) -> float:
    return random.uniform(0.5, 1) * min(60.0, 2.0 ** min(failures - 3, 6)) if failures > 1 else 0


class IdentifyBudget:
    """Discord resets the token after 1,000 new sessions in a day. This allows ten, then one per 90 s."""

    _BURST, _INTERVAL = 10, 90

    def __init__(self) -> None:
        self._paid_off = 0.0

    def spend(self, now: float) -> None:
        self._paid_off = max(self._paid_off, now) + self._INTERVAL

    def wait(self, now: float) -> float:
        return max(0.0, self._paid_off - now - (self._BURST - 1) * self._INTERVAL)


@dataclass(frozen=True, slots=True)
class _Session:
    id: str
    sequence: int | None
    url: URL


class Connection:
    def __init__(self, client: Client, token: str, gateway_url: str, servers: Collection[int]) -> None:
        self._client = client
        self._token = token
        self._url = URL(gateway_url)
        self._servers = servers
        self._sessions: dict[Shard, _Session | None] = {None: None}
        self._must_shard = False
        self._identify_at_once = 1
        self._identifies = IdentifyBudget()
        self.election: Election | None = None
        """Among replicas, it says which one listens."""

    async def keep(self) -> NoReturn:
        await self._log_in()
        while not (election := self.election):
            await self._stay_connected()
        from bot.channels.discord.standby import stand_by

        self._client.on_places_changed = election.places_changed
        await election.take_turns(
            self._stay_connected, lambda: stand_by(self._client, self._servers, election)
        )

    async def _stay_connected(self) -> None:
        """Among replicas it gives up after a while, since another may have a better network."""
        self._sessions = dict.fromkeys(self._sessions)  # Another replica may have listened since.
        failures = 0
        while not (self.election and failures >= _FAILURES_TO_STEP_DOWN):
            rationed = 0 if all(self._sessions.values()) else self._identifies.wait(time.monotonic())
            await asyncio.sleep(max(backoff(failures), rationed))
            started = time.monotonic()
            await self._attempt()
            failures = 1 if time.monotonic() - started > _STEADY_SECONDS else failures + 1

    async def _log_in(self) -> None:
        failures = 0
        while True:
            try:
                async with asyncio.timeout(_OPENING_SECONDS):
                    return await self._client.login(self._token)
            except discord.LoginFailure:
                raise SetupError(BAD_TOKEN) from None
            except discord.NotFound:
                raise SetupError("discord.api_url is not Discord's API. Correct it or remove it.") from None
            except _NETWORK_ERRORS as error:
                log.warning("Cannot reach Discord (%s: %s). Trying again.", type(error).__name__, error)
                asked = error.retry_after if isinstance(error, discord.RateLimited) else 0
            # Every login opens a new HTTP session, and closing the old one closes its connector too.
            await self._client.http.close()
            self._client.http.connector = discord.utils.MISSING
            failures += 1
            await asyncio.sleep(max(backoff(failures), asked))

    async def _attempt(self) -> None:
        try:
            if self._must_shard:
                await self._shard()
            await self._listen_to_all()
        except ReconnectWebSocket:
            log.info("Discord closed the connection. Reconnecting.")
        except discord.ConnectionClosed as error:
            if error.code in _FATAL_CLOSES:
                raise SetupError(_FATAL_CLOSES[error.code]) from None
            self._must_shard = error.code in _WRONG_SHARDS
            log.warning("Discord closed the connection with code %s. Reconnecting.", error.code)
        except _NETWORK_ERRORS as error:
            log.warning("No connection to Discord (%s: %s). Reconnecting.", type(error).__name__, error)
        except Exception:
            # discord.py parses events as it reads them. Resuming carries on after the one it choked on.
            log.exception("Could not read an event from Discord. Reconnecting.")

    async def _shard(self) -> None:
        """Only the shards of the listed servers are opened, and the first, which carries DMs."""
        count, _, limit = await self._client.http.get_bot_gateway()
        shards = sorted({0, *((server >> 22) % count for server in self._servers)})
        log.info("Discord asks for %d shards. Opening %s.", count, shards)
        self._client.use_shards(count)
        self._sessions, self._must_shard = dict.fromkeys(shards), False
        self._identify_at_once = limit["max_concurrency"]

    async def _listen_to_all(self) -> None:
        """When one shard drops, all reconnect, so that "connected" always means that nothing is missed."""
        queued: Counter[int] = Counter()
        # Not a TaskGroup: in Python 3.11, one whose task fails leaves its parent counted as cancelled.
        tasks = []
        for shard, session in self._sessions.items():
            bucket = (shard or 0) % self._identify_at_once
            wait = 0 if session else queued[bucket] * _IDENTIFY_SECONDS
            queued[bucket] += not session
            tasks.append(asyncio.create_task(self._listen(shard, wait), name=f"discord: shard {shard}"))
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        done.pop().result()

    async def _open(self, shard: Shard) -> DiscordWebSocket:
        async with asyncio.timeout(_OPENING_SECONDS):
            if session := self._sessions[shard]:
                # The session's own host may be what failed, so a second attempt goes to the usual one.
                self._sessions[shard] = replace(session, url=self._url)
                return await DiscordWebSocket.from_client(
                    self._client,
                    gateway=session.url,
                    shard_id=shard,
                    resume=True,
                    session=session.id,
                    sequence=session.sequence,
                )
            socket = await DiscordWebSocket.from_client(self._client, gateway=self._url, shard_id=shard)
        self._identifies.spend(time.monotonic())
        return socket

    async def _listen(self, shard: Shard, wait: float) -> None:
        await asyncio.sleep(wait)
        socket = await self._open(shard)
        # Discord answers every heartbeat, so even in a quiet server two intervals never pass in silence.
        heartbeat = socket._keep_alive and socket._keep_alive.interval
        silence = 2 * heartbeat if heartbeat else _OPENING_SECONDS
        try:
            while True:
                async with asyncio.timeout(silence):
                    await socket.poll_event()
        finally:
            self._client.dispatch("disconnect")
            self._sessions[shard] = _resumable(socket)
            # A dead peer never answers the close.
            with suppress(TimeoutError):
                await asyncio.wait_for(socket.close(), _CLOSING_SECONDS)


def _resumable(socket: DiscordWebSocket) -> _Session | None:
    if socket.session_id is None or socket.socket.close_code in _SESSION_OVER:
        return None
    return _Session(socket.session_id, socket.sequence, socket.gateway)
