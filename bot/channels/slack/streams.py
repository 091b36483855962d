"""Native streams. Slack takes only additions, so each one remembers what it shows."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.channels.recent import Recent
from bot.channels.slack import render, tags
from bot.channels.slack.api import Api, Json, accepting
from bot.channels.slack.posts import address
from bot.domain.channel import Refused, TryLater
from bot.domain.chat import MessageRef, Post
from bot.domain.people import Thread

LIFETIME_SECONDS = 240
"""Slack closes a stream after about 300, even one that is growing."""
REMEMBERED_SECONDS = 3600
"""For one that this process never stops, because Slack refuses or another replica does it."""


@dataclass(slots=True)
class _Stream:
    key: str
    started: float
    text: str
    step: str
    in_step: bool = True
    """Whether Slack is known to show just this, and to take more."""


class Streams:
    def __init__(self, api: Api, now: Callable[[], float]) -> None:
        self._api = api
        self._now = now
        self._open: Recent[MessageRef, _Stream] = Recent(now, REMEMBERED_SECONDS)

    def __contains__(self, ref: MessageRef) -> bool:
        return self._open.get(ref) is not None

    async def start(self, thread: Thread, post: Post, key: str, reader: Json) -> MessageRef:
        started = self._now()
        # The buttons go first, since anything between two pieces of text would split a paragraph.
        buttons = [{**render.actions(post.buttons), "block_id": tags.block_id(key)}]
        response = await self._api.call(
            "chat.startStream",
            **address(thread),
            recipient_user_id=reader["id"],
            recipient_team_id=reader.get("team_id"),
            chunks=([{"type": "blocks", "blocks": buttons}] if post.buttons else [])
            + _additions(_Stream(key, started, "", ""), *_shown(post)),
        )
        ref = MessageRef(response["channel"], response["ts"])
        self.adopt(ref, post, key, started)
        return ref

    def adopt(self, ref: MessageRef, post: Post, key: str, started: float) -> None:
        """Go on with a stream that shows this post."""
        if ref not in self:
            self._open.put(ref, _Stream(key, started, *_shown(post)))

    async def extend(self, ref: MessageRef, post: Post) -> bool:
        stream, (text, step) = self._open.get(ref), _shown(post)
        if stream is None or self._now() >= stream.started + LIFETIME_SECONDS:
            return False
        if not (stream.in_step and text.startswith(stream.text)):
            return False
        if chunks := _additions(stream, text, step):
            # An append has no offset: after one with an unknown outcome, the next could repeat or skip text.
            stream.in_step = False
            try:
                await self._api.call("chat.appendStream", channel=ref.channel, ts=ref.id, chunks=chunks)
            except TryLater:
                stream.in_step = True
                raise
            except Refused:
                return False
            stream.text, stream.step, stream.in_step = text, step, True
        return True

    async def stop(self, ref: MessageRef) -> Json:
        """Return the message's metadata, which it still lacks if Slack ended the stream first."""
        metadata = tags.metadata(stream.key if (stream := self._open.get(ref)) else "")
        with accepting("message_not_in_streaming_state", "stopped_by_user", "message_not_found"):
            await self._api.call("chat.stopStream", channel=ref.channel, ts=ref.id, metadata=metadata)
        self._open.forget(ref)
        return metadata


def _shown(post: Post) -> tuple[str, str]:
    """The text is defused whole, so a ping cannot be put together from two appends."""
    return render.defused(post.text), render.defused(render.step(post))


def _additions(stream: _Stream, text: str, step: str) -> list[Json]:
    chunks: list[Json] = []
    if added := text[len(stream.text) :]:
        chunks.append({"type": "markdown_text", "text": added})
    if step != stream.step:
        status = "in_progress" if step else "complete"
        chunks.append({"type": "task_update", "id": "step", "title": step or stream.step, "status": status})
    return chunks
