"""What was said while the bot was away, or before it was called in."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.channels.slack.api import Api, Json, collect, pages
from bot.channels.slack.downloads import download
from bot.channels.slack.incoming import from_message, key, parent_of
from bot.channels.slack.installation import Installation
from bot.channels.slack.joined import joined
from bot.domain.channel import TryLater
from bot.domain.chat import Attachment, Incoming, MessageRef
from bot.domain.people import Thread, id_of

GIVE_WAY = 1.25
"""History waits longer than a Retry-After asks, so that live work goes first."""
PAGE = 200
PATIENCE_SECONDS = 5


class SlackHistory:
    def __init__(self, api: Api, installation: Installation, calls_per_minute: int) -> None:
        self._api = api
        self._installation = installation
        self._calls: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=calls_per_minute))

    async def places(self) -> list[Thread]:
        return [Thread(key(channel["id"])) for channel in await joined(self._paced)]

    async def since(self, thread: Thread, after: float) -> AsyncIterator[Incoming]:
        me, channel = await self._installation.identity(), id_of(thread.place)
        messages = self._replies(channel, thread.id, after) if thread.id else self._everything(channel, after)
        async for message in messages:
            if incoming := from_message(channel, message, me):
                yield incoming

    async def before(self, thread: Thread, ref: MessageRef, most: int) -> list[Incoming]:
        if ref.id == thread.id or most < 1:
            return []
        me, channel = await self._installation.identity(), id_of(thread.place)
        earlier = {message["ts"]: message for message in await self._earlier(channel, thread.id, ref.id)}
        earlier.pop(ref.id, None)
        said = [
            found
            for ts in sorted(earlier, key=float)
            if (found := from_message(channel, earlier[ts], me, even_mine=ts == thread.id))
        ]
        opening = said[:1] if said and said[0].ref.id == thread.id else []
        return opening + said[max(len(opening), len(said) - most + len(opening)) :]

    def download(self, ref: MessageRef, attachment: Attachment) -> AsyncIterator[bytes]:
        return download(self._api, attachment.id)

    async def _earlier(self, channel: str, parent: str, latest: str) -> list[Json]:
        """A thread is listed only from its start, and a top level from its end."""
        call = partial(self._api.call_patiently, PATIENCE_SECONDS, channel=channel, latest=latest)
        if parent:
            return await collect(call, "conversations.replies", "messages", ts=parent, limit=999)
        return list((await call("conversations.history", limit=PAGE))["messages"])

    async def _everything(self, channel: str, after: float) -> AsyncIterator[Json]:
        top_level = await self._top_level(channel, after)
        seen = {message["ts"] for message in top_level}
        for message in reversed(top_level):
            # A reply that was also sent to the channel is listed in both places.
            if float(message["ts"]) > after and parent_of(message) not in seen:
                yield message
            if float(message.get("latest_reply", 0)) > after:
                async for reply in self._replies(channel, message["ts"], after):
                    yield reply

    async def _top_level(self, channel: str, after: float) -> list[Json]:
        """Newest first. The last page runs on past `after`, which reveals new replies in older threads."""
        messages: list[Json] = []
        async for page in pages(
            self._paced, "conversations.history", "messages", channel=channel, limit=PAGE
        ):
            messages += page
            if page and float(page[-1]["ts"]) <= after:
                break
        return messages

    async def _replies(self, channel: str, parent: str, after: float) -> AsyncIterator[Json]:
        arguments = {"channel": channel, "ts": parent, "oldest": f"{max(after, 0):.6f}", "limit": PAGE}
        async for page in pages(self._paced, "conversations.replies", "messages", **arguments):
            for message in page:
                if message["ts"] != parent:
                    yield message

    async def _paced(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        calls = self._calls[method]
        while True:
            while len(calls) == calls.maxlen and (wait := calls[0] + 60 - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            calls.append(time.monotonic())
            try:
                return await self._api.call(method, **arguments)
            except TryLater as later:
                await asyncio.sleep(later.seconds * GIVE_WAY)
