"""Tells whether a post whose answer was lost has left a message."""

from collections.abc import Callable

from bot.channels.discord import render, translate
from bot.channels.discord.history import DiscordHistory
from bot.channels.recent import Recent
from bot.domain.chat import MessageRef, Post
from bot.domain.people import Thread

_NONCE_SECONDS = 60
"""Discord promises "a few minutes". The rest is left for the resend to get there."""
_REMEMBERED_POSTS = 500
"""Not limited by time, since they are needed most after a long outage."""


class Sent:
    def __init__(self, history: DiscordHistory, now: Callable[[], float]) -> None:
        self._history = history
        self._now = now
        self._started = now()
        self.shared = False
        """Whether other replicas post too."""
        self._keys: Recent[MessageRef, str] = Recent(now, capacity=_REMEMBERED_POSTS)

    def __contains__(self, ref: MessageRef) -> bool:
        return self._keys.get(ref) is not None

    def note(self, key: str, ref: MessageRef) -> None:
        self._keys.put(ref, key)

    async def find(self, thread: Thread, post: Post, key: str, since: float) -> MessageRef | None:
        for ref, known in reversed(self._keys.items()):
            if known == key:
                return ref
        # While the nonce holds, a resend is exact: it returns the first message, if there is one.
        # Another process's draft is looked for all the same, because it is deleted and not resent.
        inherited_draft = post.draft and (self.shared or since < self._started)
        if self._now() - since < _NONCE_SECONDS and not inherited_draft:
            return None
        # History carries no nonces. Posts go out in order, so of several alike this one is the last.
        for message in reversed(await self._history.own(thread, since)):
            ref = translate.ref_of(message)
            if render.shows(message, post) and ref not in self:
                self.note(key, ref)
                return ref
        return None
