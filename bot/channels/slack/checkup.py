"""Checks the Slack app. It opens no socket, which would take a share of a running engine's events."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.channels.slack.api import Api, Json
from bot.channels.slack.channel import SlackChannel
from bot.channels.slack.incoming import key
from bot.channels.slack.installation import APP_TOKEN, BOT_TOKEN, SIGNING_SECRET, Installation
from bot.channels.slack.joined import joined
from bot.config.settings import SlackSettings
from bot.config.values import host_and_port
from bot.domain.channel import Refused
from bot.domain.checkup import Check, failure, ok, warning
from bot.domain.errors import SetupError
from bot.domain.people import id_of, is_group

_PATIENCE_SECONDS = 60
_AT_ONCE, _PAUSE_SECONDS = 20, 2
"""Slack describes 50 channels a minute, and a running engine needs some of those."""


async def workspace_of(settings: SlackSettings, env: Mapping[str, str]) -> str:
    """The name of the bot token's workspace. Raises `SetupError`."""
    with _reaching(), BOT_TOKEN.blamed():
        return str((await Api(BOT_TOKEN.read(env), settings.api_url).call("auth.test"))["team"])


async def prove_app_token(settings: SlackSettings, env: Mapping[str, str]) -> None:
    """Asks for a socket's address, and leaves it unused. Raises `SetupError`."""
    api = Api(APP_TOKEN.read(env), settings.api_url)
    with _reaching(), APP_TOKEN.blamed():
        await api.call("apps.connections.open")


async def name_of(settings: SlackSettings, env: Mapping[str, str], person: str) -> str:
    """Raises `SetupError` unless it is a person's open account."""
    api = Api(BOT_TOKEN.read(env), settings.api_url)
    try:
        user = (await _ask(api, "users.info", user=id_of(person)))["user"]
    except Refused as refused:
        raise SetupError(
            f"Slack does not know {person} ({refused}). Use Copy member ID in a profile."
        ) from None
    if user.get("deleted") or user.get("is_bot"):
        raise SetupError(
            f"{person} is {'deactivated' if user.get('deleted') else 'a bot'}. Name someone else."
        )
    return str(user.get("real_name") or user["name"])


class SlackCheckup:
    def __init__(self, settings: SlackSettings, env: Mapping[str, str]) -> None:
        self._settings = settings
        self._env = env
        self._joined: dict[str, Json] = {}
        self.signed_in = False

    def channel(self) -> SlackChannel:
        return SlackChannel(self._settings, self._env)

    async def close(self) -> None:
        """Each request had its own connection."""

    def checks(self) -> Iterator[Check]:
        yield self._bot_token()
        yield self._endpoint(listen) if (listen := self._settings.listen) else self._app_token()
        if self.signed_in:
            yield self._scopes()
            yield self._channels()

    async def person(self, person: str, role: str) -> Check:
        try:
            if is_group(person):
                name = await self._group(person)
            else:
                name = await name_of(self._settings, self._env, person)
        except SetupError as error:
            yield failure(f"{role}: {error}")
        else:
            yield ok(f"{role}: {person} is {name}.")

    async def destination(self, place: str, role: str) -> Check:
        if channel := self._joined.get(place):
            yield ok(f"{role}: the bot is in {_name(channel)}.")
        else:
            yield failure(
                f"{role}: the bot is not in {place}, or it is archived. "
                "Correct the id, or /invite the bot there."
            )

    async def places(self) -> AsyncIterator[tuple[str, str]]:
        for number, (place, channel) in enumerate(self._shared().items()):
            if number >= _AT_ONCE:
                await asyncio.sleep(_PAUSE_SECONDS)
            yield place, _name(channel)

    async def _bot_token(self) -> Check:
        workspace = await workspace_of(self._settings, self._env)
        self.signed_in = True
        yield ok(f"SLACK_BOT_TOKEN works, in the workspace {workspace}.")

    async def _app_token(self) -> Check:
        await prove_app_token(self._settings, self._env)
        yield ok("SLACK_APP_TOKEN works.")

    async def _endpoint(self, listen: str) -> Check:
        SIGNING_SECRET.read(self._env)
        yield ok("SLACK_SIGNING_SECRET is set. Slack proves it when it verifies the app's Request URL.")
        try:  # On another port, since an engine may hold or be about to take the real one.
            server = await asyncio.get_running_loop().create_server(
                asyncio.Protocol, host_and_port(listen)[0], 0
            )
        except OSError:
            yield failure(
                f'slack.listen: {listen} is not on this machine. Use "127.0.0.1" or "0.0.0.0" as its host.'
            )
        else:
            server.close()

    async def _scopes(self) -> Check:
        with _reaching():
            await Installation(self._api(), agent_pane=self._settings.agent_pane).check()
        yield ok("The app has every scope that it needs.")

    async def _channels(self) -> Check:
        found = await joined(partial(_ask, self._api()))
        self._joined = {key(channel["id"]): channel for channel in found}
        if not (count := len(self._shared())):
            yield warning("The bot is in no channel, so it hears only DMs. /invite it to one.")
            return
        wait = (count - _AT_ONCE) * _PAUSE_SECONDS
        note = f" Looking at who reads them takes about {wait} s." if wait > 0 else ""
        yield ok(f"Channels that the bot is in: {count}.{note}")

    async def _group(self, group: str) -> str:
        try:
            found = await _ask(self._api(), "usergroups.users.list", usergroup=group.rpartition(":")[2])
        except Refused as refused:
            raise SetupError(
                f"Slack does not list {group} ({refused}). Check the id. "
                "User groups need a paid plan and the scope usergroups:read."
            ) from None
        return f"a group of {len(found['users'])}"

    def _shared(self) -> dict[str, Json]:
        return {place: channel for place, channel in self._joined.items() if not channel.get("is_im")}

    def _api(self) -> Api:
        return Api(BOT_TOKEN.read(self._env), self._settings.api_url)


def _name(channel: Json) -> str:
    return f"#{channel['name']}" if "name" in channel else "a DM"


async def _ask(api: Api, method: str, **arguments: Any) -> AsyncSlackResponse:
    with _reaching():
        return await api.call_patiently(_PATIENCE_SECONDS, method, **arguments)


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (OSError, aiohttp.ClientError, SlackApiError) as error:
        raise SetupError(
            f"Cannot reach Slack's API ({type(error).__name__}). "
            "Check the network and slack.api_url, and try again."
        ) from None
