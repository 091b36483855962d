"""Checks the Discord application over REST alone, so that it spends none of the day's gateway sessions."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
import discord

from bot.channels.discord.channel import DiscordChannel
from bot.channels.discord.client import Client
from bot.channels.discord.connection import BAD_TOKEN
from bot.channels.discord.invite import PERMISSIONS, invite_link
from bot.channels.discord.servers import ServerChannel, load
from bot.channels.discord.translate import key_of
from bot.config.settings import DiscordSettings
from bot.domain.checkup import Check, failure, ok, warning
from bot.domain.errors import SetupError
from bot.domain.people import is_group

PORTAL = "https://discord.com/developers/applications"
_PATIENCE_SECONDS = 30
_NEEDED = discord.Permissions(PERMISSIONS)


@dataclass(frozen=True, slots=True)
class Application:
    id: str
    name: str
    owner: str
    """The person who made it, or who owns its team."""
    owner_name: str
    reads_messages: bool
    """Whether the Message Content intent is on."""
    has_endpoint: bool
    """Whether clicks go to an Interactions Endpoint URL, and so not to the gateway."""
    servers: dict[str, str]
    """The names of those that it has joined, by id."""


async def look_up(settings: DiscordSettings, env: Mapping[str, str]) -> Application:
    """Raises `SetupError`."""
    checkup = DiscordCheckup(settings, env)
    try:
        return await checkup.sign_in()
    finally:
        await checkup.close()


class DiscordCheckup:
    def __init__(self, settings: DiscordSettings, env: Mapping[str, str]) -> None:
        self._settings = settings
        self._env = env
        self._channel = DiscordChannel(settings, env)
        self._client = self._channel.client
        self._application: Application | None = None

    @property
    def signed_in(self) -> bool:
        return self._application is not None

    def channel(self) -> DiscordChannel:
        return self._channel

    async def close(self) -> None:
        await self._client.http.close()

    async def sign_in(self) -> Application:
        discord.http.Route.BASE = self._settings.api_url.rstrip("/")
        async with _reaching():
            await self._client.login(self._env["DISCORD_TOKEN"])
            servers = {str(guild.id): guild.name async for guild in self._client.fetch_guilds(limit=None)}
        self._client.synced.set()
        self._application = _application(self._client, servers)
        return self._application

    def checks(self) -> Iterator[Check]:
        yield self._token()
        if application := self._application:
            yield self._switches(application)
            yield self._listing(application)
            for server in self._settings.servers:
                yield self._server(application, server)

    async def person(self, person: str, role: str) -> Check:
        id = int(person.rpartition(":")[2])
        for guild in self._client.guilds:
            found = guild.get_role(id) if is_group(person) else await _member(guild, id)
            if found:
                yield ok(f"{role}: {person} is {found.name}, in {guild.name}.")
                return
        what = "Role" if is_group(person) else "User"
        yield failure(
            f"{role}: {person} is in none of the bot's listed servers. "
            f"Correct it with Copy {what} ID in Discord's developer mode, or remove it."
        )

    async def destination(self, place: str, role: str) -> Check:
        channel = await self._find(int(place.partition(":")[2]))
        if isinstance(channel, discord.DMChannel):
            yield ok(f"{role}: {place} is a DM.")
        elif channel is None or self._client.get_guild(channel.guild.id) is None:
            yield failure(
                f"{role}: the bot sees no channel {place} in a listed server. Correct the id, or let the "
                "bot in under Edit Channel > Permissions."
            )
        elif isinstance(channel, discord.CategoryChannel | discord.ForumChannel):
            yield failure(f"{role}: #{channel.name} takes no messages. Name a text channel.")
        elif lacking := _lacking(channel, _to_post(channel)):
            yield failure(
                f"{role}: in #{channel.name} the bot lacks {lacking}. "
                "Allow that under Edit Channel > Permissions."
            )
        else:
            yield ok(f"{role}: the bot can post in #{channel.name}.")

    async def places(self) -> AsyncIterator[tuple[str, str]]:
        for guild in self._client.guilds:
            for channel in _heard(guild):
                yield key_of(channel.id), f"#{channel.name}"

    async def _token(self) -> Check:
        yield ok(f"DISCORD_TOKEN works, for the application {(await self.sign_in()).name}.")

    async def _switches(self, application: Application) -> Check:
        page = f"{PORTAL}/{application.id}"
        if application.reads_messages:
            yield ok("The Message Content intent is on.")
        else:
            yield failure(f"The Message Content intent is off. Turn it on at {page}/bot")
        if application.has_endpoint:
            yield failure(
                "Buttons and commands go to an Interactions Endpoint URL, so the bot would never get them. "
                f"Clear that field at {page}/information"
            )

    async def _listing(self, application: Application) -> Check:
        listed = self._settings.servers
        for id in sorted(application.servers.keys() - listed.keys()):
            yield (warning if listed else failure)(
                f"The bot is in {application.servers[id]}, but ignores it. "
                f'To serve it, add "{id}" = "member" (or "guest") to discord.servers.'
            )
        if not (listed or application.servers):
            yield failure(f"The bot is in no server. Invite it: {invite_link(application.id)}")

    async def _server(self, application: Application, id: str) -> Check:
        invite = invite_link(application.id)
        if id not in application.servers:
            yield failure(f"The bot is not in the server {id}. Correct the id, or invite the bot: {invite}")
            return
        async with _reaching():
            guild = await load(self._client, int(id))
        if not (channels := _heard(guild)):
            yield failure(f"The bot sees no channel in {guild.name}. Invite it again: {invite}")
            return
        gaps = {channel: gap for channel in channels if (gap := _lacking(channel, _to_answer(channel)))}
        if usable := len(channels) - len(gaps):
            yield ok(f"{guild.name}: the bot has its permissions in {usable} of {len(channels)} channels.")
        for gap in dict.fromkeys(gaps.values()):
            names = ", ".join(f"#{channel.name}" for channel in gaps if gaps[channel] == gap)
            yield (warning if usable else failure)(
                f"{guild.name}: the bot lacks {gap} in {names}. If it should answer there, allow that for "
                "its role, in the server's settings or under Edit Channel > Permissions."
            )

    async def _find(self, id: int) -> Any:
        async with _reaching():
            try:
                return self._client.get_channel(id) or await self._client.fetch_channel(id)
            except (discord.NotFound, discord.Forbidden):
                return None


def _application(client: Client, servers: dict[str, str]) -> Application:
    info = client.application
    assert info is not None, "known from login on"
    owner = (info.team and info.team.owner) or info.owner
    return Application(
        id=str(info.id),
        name=info.name,
        owner=key_of(owner.id),
        owner_name=owner.name,
        reads_messages=info.flags.gateway_message_content or info.flags.gateway_message_content_limited,
        has_endpoint=bool(info.interactions_endpoint_url),
        servers=servers,
    )


async def _member(guild: discord.Guild, id: int) -> discord.Member | None:
    async with _reaching():
        try:
            return await guild.fetch_member(id)
        except discord.NotFound:
            return None


def _heard(guild: discord.Guild) -> list[discord.TextChannel | discord.ForumChannel]:
    channels: list[discord.TextChannel | discord.ForumChannel] = [*guild.text_channels, *guild.forums]
    return [channel for channel in channels if channel.permissions_for(guild.me).view_channel]


def _to_answer(channel: discord.TextChannel | discord.ForumChannel) -> discord.Permissions:
    if isinstance(channel, discord.ForumChannel):  # People open its threads.
        return _NEEDED & ~discord.Permissions(send_messages=True, create_public_threads=True)
    return _NEEDED


def _to_post(channel: object) -> discord.Permissions:
    threaded = isinstance(channel, discord.Thread)
    return discord.Permissions(
        view_channel=True, send_messages=not threaded, send_messages_in_threads=threaded
    )


def _lacking(channel: ServerChannel, needed: discord.Permissions) -> str:
    """By the names that Discord's settings show."""
    granted = channel.permissions_for(channel.guild.me)
    names = ("view_channel" if name == "read_messages" else name for name, on in needed & ~granted if on)
    return ", ".join(name.replace("_", " ").title() for name in names)


@asynccontextmanager
async def _reaching() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            yield
    except discord.LoginFailure:
        raise SetupError(BAD_TOKEN) from None
    except (OSError, aiohttp.ClientError, discord.HTTPException, discord.RateLimited) as error:
        cause = f"HTTP {error.status}" if isinstance(error, discord.HTTPException) else type(error).__name__
        raise SetupError(
            f"Cannot reach Discord's API ({cause}). Check the network and discord.api_url, and try again."
        ) from None
