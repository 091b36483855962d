"""The adapter interface. An adapter only translates: commands, cards, retries and rules live above it.

Any call may raise `TryLater` or `Refused`. Any other exception means that nobody knows whether the
platform acted, so an adapter never repeats a write unless the platform itself deduplicates it.
"""

from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass
from typing import Protocol

from bot.domain.chat import Changed, Click, Incoming, MessageRef, Post, Sign
from bot.domain.people import Speaker, Thread, Tier


class TryLater(Exception):
    """The platform did nothing, and must not be asked again for `seconds`."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"try again in {seconds:g} s")
        self.seconds = seconds


class Refused(Exception):
    """The platform did nothing, and asking again will not help. The message is its error code."""


class Deactivated(Exception):
    """The person's account is closed, so no tier in the config counts."""


@dataclass(frozen=True, slots=True)
class Place:
    clearance: Tier
    """The lowest tier, by the platform's defaults, that can read it."""
    direct_with: str | None = None
    """The person, for a one-to-one DM. Their tier then replaces `clearance`."""
    by_readers: bool = False
    """Whether it is also lowered by a reader whom only the config makes a guest."""


class Sink(Protocol):
    """The engine, as an adapter sees it."""

    async def receive(self, event: Incoming | Changed | Click) -> None:
        """Return once the event is stored; acknowledge it only then. Raises if it was not stored.

        Call in arrival order. Redeliveries are harmless.
        """

    def connected(self, platform: str) -> None:
        """Events flow, and earlier ones may have been missed. Call before that connection's first event."""

    def disconnected(self, platform: str) -> None: ...


class Directory(Protocol):
    """What a platform knows about people and places. Answers may be a few minutes old."""

    async def speaker(self, person: str, place: str) -> Speaker:
        """The person with the platform's default tier in that place. May raise `Deactivated`."""

    async def place(self, place: str) -> Place: ...

    async def readers(self, place: str, people: Collection[str]) -> set[str]:
        """Those of `people` (all of this platform) who would be notified by a mention in the place."""

    async def direct(self, person: str) -> str:
        """The place that is the bot's DM with the person, opened if need be."""


class History(Protocol):
    """Reads what was said while the bot was away, leaving room in the rate limits for live work."""

    async def places(self) -> list[Thread]:
        """Where a mention or DM could be waiting: top levels, and threads if the platform lists them."""

    def since(self, thread: Thread, after: float) -> AsyncIterator[Incoming]:
        """Every message sent after that time, oldest first, just as it would have arrived live.

        For a top level, each message is followed by the replies under it. Waits out rate limits itself.
        """


class Channel(Protocol):
    @property
    def platform(self) -> str: ...

    @property
    def directory(self) -> Directory: ...

    @property
    def history(self) -> History: ...

    async def run(self, sink: Sink) -> None:
        """Stay connected until cancelled. Raises `SetupError` for a bad token, scope or intent."""

    def fits(self, text: str) -> bool:
        """Whether one post can hold this Markdown, counted as the platform counts. Pure."""

    async def open(self, thread: Thread, title: str) -> None:
        """Make sure that the thread exists. Called before every post, so free when it is known to."""

    async def post(self, thread: Thread, post: Post, key: str) -> MessageRef:
        """Send one message, tagged with `key` (unique, at most 25 letters and digits) for `find`."""

    async def find(self, thread: Thread, post: Post, key: str, since: float) -> MessageRef | None:
        """The message that an earlier `post` with this key left, or None if posting now cannot repeat it.

        `since` is a time before the first attempt. Raises `Refused` if there is no way to tell.
        """

    async def edit(self, ref: MessageRef, post: Post | None) -> None:
        """Replace a message's text and buttons, or delete it. A message that is gone counts as done."""

    async def mark(self, ref: MessageRef, sign: Sign) -> None: ...

    async def whisper(self, click: Click, text: str) -> None:
        """Answer a click so that only the person who clicked sees it."""
