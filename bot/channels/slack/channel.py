"""The Slack adapter."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Mapping

import aiohttp
from slack_sdk.errors import SlackApiError

from bot.channels.slack import render
from bot.channels.slack.api import Api, accepting
from bot.channels.slack.connection import Connection
from bot.channels.slack.directory import SlackDirectory
from bot.channels.slack.events import bolt_app
from bot.channels.slack.history import SlackHistory
from bot.channels.slack.incoming import PLATFORM
from bot.channels.slack.installation import APP_TOKEN, BOT_TOKEN, Installation
from bot.channels.slack.posts import Posts, address
from bot.config.settings import SlackSettings
from bot.domain.channel import Sink, TryLater
from bot.domain.chat import Click, MessageRef, Post, Sign
from bot.domain.people import Thread, id_of

log = logging.getLogger(__name__)

FIRST_BACKOFF_SECONDS = 0.1
LONGEST_BACKOFF_SECONDS = 30
_REACTIONS = {Sign.STEERING: "eyes", Sign.QUEUED: "hourglass_flowing_sand"}


class SlackChannel:
    platform = PLATFORM

    def __init__(
        self, settings: SlackSettings, env: Mapping[str, str], now: Callable[[], float] = time.time
    ) -> None:
        self._api = Api(BOT_TOKEN.read(env), settings.api_url)
        self._app_token = APP_TOKEN.read(env)
        self._ping_seconds = settings.ping_seconds
        self._installation = Installation(self._api)
        self._posts = Posts(self._api, self._installation, now)
        self.directory = SlackDirectory(self._api, self._installation, now)
        self.history = SlackHistory(self._api, self._installation, settings.history_calls_per_minute)

    async def run(self, sink: Sink) -> None:
        async with self._api.pooled():
            try:
                await self._stay_connected(sink)
            finally:
                self.directory.cancel()

    def fits(self, text: str) -> bool:
        return render.fits(text)

    async def open(self, thread: Thread, title: str) -> None:
        """The first reply to a message opens its thread."""

    async def post(self, thread: Thread, post: Post, key: str) -> MessageRef:
        return await self._posts.send(thread, post, key)

    async def find(self, thread: Thread, post: Post, key: str, since: float) -> MessageRef | None:
        return await self._posts.find(thread, post, key, since)

    async def edit(self, ref: MessageRef, post: Post | None) -> None:
        with accepting("message_not_found"):
            if post is None:
                await self._api.call("chat.delete", channel=ref.channel, ts=ref.id)
            else:
                await self._api.call("chat.update", channel=ref.channel, ts=ref.id, **render.content(post))

    async def mark(self, ref: MessageRef, sign: Sign) -> None:
        with accepting("already_reacted", "message_not_found"):
            await self._api.call(
                "reactions.add", channel=ref.channel, timestamp=ref.id, name=_REACTIONS[sign]
            )

    async def whisper(self, click: Click, text: str) -> None:
        content = render.content(Post(text))
        await self._api.call(
            "chat.postEphemeral", **address(click.thread), user=id_of(click.person), **content
        )

    async def _stay_connected(self, sink: Sink) -> None:
        backoff = 0.0
        while True:
            started, asked = time.monotonic(), 0.0
            try:
                await self._serve(sink)
                if time.monotonic() - started > self._ping_seconds:
                    backoff = 0
            except TryLater as later:
                asked = later.seconds
                log.warning("Slack asks for %g s before the next connection", asked)
            except (aiohttp.ClientError, OSError, SlackApiError) as error:
                log.warning("Cannot connect to Slack: %s: %s", type(error).__name__, error)
            await asyncio.sleep(max(asked, backoff * random.uniform(0.5, 1)))
            backoff = min(backoff * 2 or FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS)

    async def _serve(self, sink: Sink) -> None:
        """Serve one connection."""
        app = bolt_app(self._api, await self._installation.check(), self.directory, sink)
        with APP_TOKEN.blamed():
            opened = await self._api.call("apps.connections.open", token=self._app_token)

        def on_hello() -> None:
            self.directory.clear()  # The events that keep it fresh may have been missed.
            sink.connected(PLATFORM)

        def on_end() -> None:
            sink.disconnected(PLATFORM)

        await Connection(app, opened["url"], self._ping_seconds, on_hello, on_end).serve()
