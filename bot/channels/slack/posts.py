"""Sending and changing a post, and finding it again when the answer was lost."""

import asyncio
from collections.abc import Callable
from enum import Enum, auto

from bot.channels.recent import Recent
from bot.channels.slack import render, tags
from bot.channels.slack.api import Api, Json, accepting, collect
from bot.channels.slack.installation import Installation
from bot.domain.channel import Refused
from bot.domain.chat import File, MessageRef, Post
from bot.domain.people import Thread, id_of

CLOCK_SKEW_SECONDS = 300
UPLOAD_SEARCH_SECONDS = 24 * 3600


class Replaced(Enum):
    DONE = auto()
    GONE = auto()
    STREAMING = auto()


_NOT_REPLACED = {"message_not_found": Replaced.GONE, "streaming_state_conflict": Replaced.STREAMING}


class Posts:
    def __init__(self, api: Api, installation: Installation, now: Callable[[], float]) -> None:
        self._api = api
        self._installation = installation
        self._now = now
        self._uploaded: Recent[str, bool] = Recent(now, UPLOAD_SEARCH_SECONDS)
        """Keys whose file is up and whose message is not."""

    async def send(self, thread: Thread, post: Post, key: str) -> MessageRef:
        if post.file and not self._uploaded.get(key):
            await self._upload(thread, post.file, key)
            self._uploaded.put(key, True)
        response = await self._api.call(
            "chat.postMessage",
            **address(thread),
            **render.content(post),
            metadata=tags.metadata(key),
            unfurl_links=False,
            unfurl_media=False,
        )
        self._uploaded.forget(key)
        return MessageRef(response["channel"], response["ts"])

    async def replace(self, ref: MessageRef, post: Post | None, **tag: Json) -> Replaced:
        """Or delete. Slack never unfurls a link that an edit brings."""
        where = {"channel": ref.channel, "ts": ref.id}
        try:
            if post is None:
                await self._api.call("chat.delete", **where)
            else:
                await self._api.call("chat.update", **where, **render.content(post), **tag)
        except Refused as refused:
            if str(refused) not in _NOT_REPLACED:
                raise
            return _NOT_REPLACED[str(refused)]
        return Replaced.DONE

    async def react(self, ref: MessageRef, name: str) -> None:
        with accepting("already_reacted", "message_not_found"):
            await self._api.call("reactions.add", channel=ref.channel, timestamp=ref.id, name=name)

    async def find(self, thread: Thread, post: Post, key: str, since: float) -> Json | None:
        ours = await self._ours(thread, since - CLOCK_SKEW_SECONDS)
        untagged = [message for message in ours if tags.key_of(message) is None and "files" not in message]
        found = [message for message in ours if tags.key_of(message) == key] or [
            message
            for message in untagged
            if float(message["ts"]) >= since and message.get("text") == render.preview(post)
        ]
        if found:
            self._uploaded.forget(key)
            return found[0]
        if untagged:  # Slack rewrites links and emoji, so any of them might be the one.
            raise Refused("metadata_missing")
        return None

    async def _upload(self, thread: Thread, file: File, key: str) -> None:
        # An upload cannot carry metadata, so its title holds the key: that survives a restart.
        title = f"{file.name} ({key})"
        ours = await self._ours(thread, self._now() - UPLOAD_SEARCH_SECONDS)
        if not any(seen.get("title") == title for message in ours for seen in message.get("files", ())):
            content = await _read(file)
            await self._api.upload(**address(thread), filename=file.name, title=title, content=content)

    async def _ours(self, thread: Thread, after: float) -> list[Json]:
        me = await self._installation.identity()
        messages = await collect(
            self._api.call,
            "conversations.replies" if thread.id else "conversations.history",
            "messages",
            channel=id_of(thread.place),
            ts=thread.id or None,
            oldest=f"{max(after, 0):.6f}",
            include_all_metadata=True,
            limit=999,
        )
        return [message for message in messages if message["ts"] != thread.id and me.wrote(message)]


def address(thread: Thread) -> Json:
    return {"channel": id_of(thread.place)} | ({"thread_ts": thread.id} if thread.id else {})


async def _read(file: File) -> bytes:
    try:
        content = await asyncio.to_thread(file.read)
    except OSError:
        raise Refused("unreadable_file") from None
    if not content:  # Slack takes none.
        raise Refused("file_empty")
    return content
