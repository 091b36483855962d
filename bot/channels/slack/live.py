"""Progress: the sign that a message was seen, and drafts, streamed where Slack allows it."""

import logging
from collections.abc import Sequence

from bot.channels.slack.directory import SlackDirectory
from bot.channels.slack.posts import Posts, Replaced
from bot.channels.slack.sessions import Sessions
from bot.channels.slack.streams import Streams
from bot.domain.channel import Allowance, Call, Refused, TryLater
from bot.domain.chat import Draft, MessageRef, Post
from bot.domain.people import Thread, id_of

log = logging.getLogger(__name__)

SEEN = "eyes"

# Slack allows 50 `chat.update` a minute: 16 end drafts, 24 advance plain ones, and 10 are left for cards.
_DRAFTS = Allowance("slack drafts", 16, 60)
"""Also keeps within the 20 starts and 20 stops of streams."""
_EDITS = Allowance("slack edits", 12, 30)
_APPENDS = Allowance("slack appends", 30, 20)
_REACTIONS = Allowance("slack reactions", 35, 60)
"""Of 50. The rest mark messages as steering or queued."""
_STATUSES = Allowance("slack statuses", 20, 60)
"""Each is set and cleared."""


class SlackLive:
    def __init__(self, directory: SlackDirectory, posts: Posts, streams: Streams, sessions: Sessions) -> None:
        self._directory = directory
        self._posts = posts
        self._streams = streams
        self._sessions = sessions
        self._drafts: dict[MessageRef, Thread] = {}

    def allowances(self, call: Call, thread: Thread) -> Sequence[Allowance]:
        match call:
            case Call.SEEN:
                return (_REACTIONS, _STATUSES) if self._sessions.enabled else (_REACTIONS,)
            case Call.DRAFT:
                return (_DRAFTS,) if thread.id else (_DRAFTS, _posts_in(thread))
            case Call.UPDATE if self._is_plain(thread):
                return (_EDITS, Allowance(f"slack edits {thread.key}", 2, 4))
            case Call.UPDATE:
                return (_APPENDS, Allowance(f"slack appends {thread.key}", 3, 2))
            case Call.POST:
                return () if thread.id else (_posts_in(thread),)

    async def seen(self, thread: Thread, ref: MessageRef) -> None:
        self._sessions.busy(thread)
        await self._posts.react(ref, SEEN)

    async def update(self, ref: MessageRef, post: Post) -> bool:
        if ref in self._streams:
            return await self._streams.extend(ref, post)
        return await self._posts.replace(ref, post) is Replaced.DONE

    async def start(self, thread: Thread, post: Post, draft: Draft, key: str) -> MessageRef:
        ref = await self._stream(thread, post, draft, key) or await self._posts.send(thread, post, key)
        self.began(ref, thread)
        return ref

    def began(self, ref: MessageRef, thread: Thread) -> None:
        self._drafts[ref] = thread
        self._sessions.busy(thread)

    async def end(self, ref: MessageRef, post: Post | None) -> bool:
        """Replace or delete any message of ours, which Slack allows only once it has stopped streaming."""
        if thread := self._drafts.pop(ref, None):
            self._sessions.idle(thread)
        outcome = Replaced.STREAMING if ref in self._streams else await self._posts.replace(ref, post)
        if outcome is Replaced.STREAMING:
            outcome = await self._posts.replace(ref, post, metadata=await self._streams.stop(ref))
        if outcome is Replaced.STREAMING:
            raise TryLater(1)
        return outcome is Replaced.DONE

    async def _stream(self, thread: Thread, post: Post, draft: Draft, key: str) -> MessageRef | None:
        if not thread.id:
            return None
        try:
            return await self._streams.start(
                thread, post, key, await self._directory.user(id_of(draft.person))
            )
        except (Refused, TryLater) as obstacle:  # A draft that waited would hold up the answer behind it.
            log.info("No stream in %s (%s), so the draft is a plain post", thread.key, obstacle)
            return None

    def _is_plain(self, thread: Thread) -> bool:
        plain = (where for ref, where in self._drafts.items() if ref not in self._streams)
        return not thread.id or thread in plain


def _posts_in(thread: Thread) -> Allowance:
    return Allowance(f"slack posts {thread.place}", 3, 3)
