"""The Slack adapter."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Mapping

import aiohttp
from slack_sdk.errors import SlackApiError

from bot.channels.slack import render, tags
from bot.channels.slack.api import Api
from bot.channels.slack.chores import Chores
from bot.channels.slack.connection import Connection
from bot.channels.slack.directory import SlackDirectory
from bot.channels.slack.events import Listeners, bolt_app
from bot.channels.slack.history import SlackHistory
from bot.channels.slack.home import Home
from bot.channels.slack.incoming import PLATFORM
from bot.channels.slack.installation import APP_TOKEN, BOT_TOKEN, SIGNING_SECRET, Installation
from bot.channels.slack.live import SEEN, SlackLive
from bot.channels.slack.posts import Posts
from bot.channels.slack.sessions import Sessions
from bot.channels.slack.streams import Streams
from bot.channels.slack.whispers import Whispers
from bot.config.settings import SlackSettings
from bot.domain.channel import Sink, TryLater
from bot.domain.chat import Click, MessageRef, Post, Sign
from bot.domain.people import Thread, id_of

log = logging.getLogger(__name__)

FIRST_BACKOFF_SECONDS = 0.1
LONGEST_BACKOFF_SECONDS = 30
_REACTIONS = {Sign.STEERING: SEEN, Sign.QUEUED: "hourglass_flowing_sand"}


class SlackChannel:
    platform = PLATFORM
    upload_limit = 50_000_000
    """Slack takes more, but an upload is held in memory and has one request's time."""

    def __init__(
        self, settings: SlackSettings, env: Mapping[str, str], now: Callable[[], float] = time.time
    ) -> None:
        self._api = api = Api(BOT_TOKEN.read(env), settings.api_url)
        self._settings = settings
        self._secret = (SIGNING_SECRET if settings.listen else APP_TOKEN).read(env)
        self._installation = Installation(api, agent_pane=settings.agent_pane)
        self._chores = Chores()
        self._posts = Posts(api, self._installation, now)
        self._streams = Streams(api, now)
        self._sessions = Sessions(api, self._chores, now, enabled=settings.agent_pane)
        self._home = Home(api, self._chores)
        self._whispers = Whispers(api, self._home)
        self.directory = SlackDirectory(api, self._installation, now)
        self.history = SlackHistory(api, self._installation, settings.history_calls_per_minute)
        self.live = SlackLive(self.directory, self._posts, self._streams, self._sessions)

    async def run(self, sink: Sink) -> None:
        async with self._api.pooled():
            try:
                await self._stay_connected(sink)
            finally:
                self.directory.cancel()
                self._chores.cancel()

    def fits(self, text: str) -> bool:
        return render.fits(text)

    async def open(self, thread: Thread, title: str) -> None:
        """The first reply to a message opens its thread."""

    async def post(self, thread: Thread, post: Post, key: str) -> MessageRef:
        if post.draft:
            return await self.live.start(thread, post, post.draft, key)
        ref = await self._posts.send(thread, post, key)
        self._sessions.idle(thread)
        return ref

    async def find(self, thread: Thread, post: Post, key: str, since: float) -> MessageRef | None:
        message = await self._posts.find(thread, post, key, since)
        if message is None:
            return None
        ref = MessageRef(id_of(thread.place), message["ts"])
        if tags.stream_key(message):
            self._streams.adopt(ref, post, key, since)
        if post.draft:
            self.live.began(ref, thread)
        else:
            self._sessions.idle(thread)
        return ref

    async def edit(self, ref: MessageRef, post: Post | None) -> bool:
        return await self.live.end(ref, post)

    async def mark(self, ref: MessageRef, sign: Sign) -> None:
        await self._posts.react(ref, _REACTIONS[sign])

    async def whisper(self, click: Click, text: str) -> None:
        await self._whispers.send(click, text)

    async def _stay_connected(self, sink: Sink) -> None:
        backoff = 0.0
        while True:
            started, asked = time.monotonic(), 0.0
            try:
                await self._serve(sink)
                if time.monotonic() - started > self._settings.ping_seconds:
                    backoff = 0
            except TryLater as later:
                asked = later.seconds
                log.warning("Slack asks for %g s before the next connection", asked)
            except (aiohttp.ClientError, OSError, SlackApiError) as error:
                log.warning("Cannot connect to Slack: %s: %s", type(error).__name__, error)
            await asyncio.sleep(max(asked, backoff * random.uniform(0.5, 1)))
            backoff = min(backoff * 2 or FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS)

    async def _serve(self, sink: Sink) -> None:
        """Serve one connection, or the HTTP endpoint."""
        me = await self._installation.check()
        listeners = Listeners(self._api, me, sink, self.directory, self._home, self._sessions, self._whispers)

        def on_start() -> None:
            self.directory.clear()  # The events that keep it fresh may have been missed.
            sink.connected(PLATFORM)

        def on_end() -> None:
            sink.disconnected(PLATFORM)

        if self._settings.listen:
            from bot.channels.slack import endpoint

            await endpoint.serve(bolt_app(listeners, self._secret), self._settings.listen, on_start, on_end)
        else:
            with APP_TOKEN.blamed():
                url = (await self._api.call("apps.connections.open", token=self._secret))["url"]
            app, ping = bolt_app(listeners, None), self._settings.ping_seconds
            await Connection(app, listeners.on_event, url, ping, on_start, on_end).serve()
