"""The adapter interface. An adapter only translates: commands, cards, retries and rules live above it.

Any call may raise `TryLater` or `Refused`. Any other exception means that nobody knows whether the
platform acted, so an adapter never repeats a write unless the platform itself deduplicates it.
"""

from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from bot.domain.chat import Attachment, Changed, Click, Incoming, MessageRef, Post, Sign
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


class Unavailable(Enum):
    GONE = auto()
    SIGN_IN = auto()
    """The platform answered with a sign-in page, or refused access."""
    ELSEWHERE = auto()
    """A link to another service, with no content on the platform."""


class NoDownload(Exception):
    def __init__(self, why: Unavailable) -> None:
        super().__init__(why.name)
        self.why = why


class Call(Enum):
    """What the pacer counts."""

    SEEN = auto()
    DRAFT = auto()
    """Starting one. It counts until `seconds` after its end, which reserves the calls that end it."""
    UPDATE = auto()
    POST = auto()
    """An answer, a card or an edit. Never held back: it only uses up what progress could have had."""


@dataclass(frozen=True, slots=True)
class Allowance:
    """The share of a rate limit that progress may use. Calls that name the same one share it."""

    name: str
    calls: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Place:
    clearance: Tier
    """The lowest tier, by the platform's defaults, that can read it."""
    direct_with: str | None = None
    """The person, for a one-to-one DM. Their tier then replaces `clearance`."""
    by_readers: bool = False
    """Whether it is also lowered by a reader whom only the config makes a guest."""
    name: str = ""
    """A channel's, without the `#`."""
    within: str | None = None
    """The workspace or server, if all of its readers are full members of that."""
    open_to: str | None = None
    """The workspace or server, if all full members of that can read it."""


class Sink(Protocol):
    """The engine, as an adapter sees it."""

    async def receive(self, event: Incoming | Changed | Click) -> None:
        """Return once the event is stored; acknowledge it only then. Raises if it was not stored.

        Call in arrival order. Redeliveries are harmless.
        """

    async def home(self, person: str, place: str) -> Sequence[Post]:
        """That person's own page, section by section. `place` is their DM. Call after acknowledging."""

    def connected(self, platform: str) -> None:
        """Events flow, and earlier ones may have been missed. Call before that connection's first event."""

    def disconnected(self, platform: str) -> None: ...


class Directory(Protocol):
    """What a platform knows about people and places. Answers may be a few minutes old."""

    async def speaker(self, person: str, place: str) -> Speaker:
        """The person with the platform's default tier in that place. May raise `Deactivated`."""

    async def place(self, place: str) -> Place: ...

    async def readers(self, place: str, people: Collection[str], *, past: bool = False) -> set[str]:
        """Those of `people` (all of this platform) who would be notified by a mention in the place.

        With `past`, only those who may also read what was said there earlier.
        """

    async def direct(self, person: str) -> str:
        """The place that is the bot's DM with the person, opened if need be."""

    async def find(self, written: str) -> list[Thread]:
        """What a channel's name, with no `#`, or its id, or a link to it or to a thread may mean."""

    async def may_post(self, person: str, thread: Thread) -> bool:
        """Whether both the person and the bot can read and write there."""

    async def timezone(self, person: str) -> str | None:
        """The IANA name, if the platform knows it."""

    async def groups(self, person: str, place: str, among: Collection[str]) -> set[str]:
        """Those of these groups (`slack:group:S01`, `discord:role:7`) that the person has in that place."""

    async def members(self, group: str) -> set[str]:
        """The people known to be in a group. A platform that cannot list them gives those it has seen."""

    def mentioned(self, text: str) -> set[str]:
        """The people whose own names `spell_out` would put into the text. Pure."""

    async def spell_out(self, text: str, place: str) -> str:
        """Incoming text with `@name` and `#name` for ids. Free when it holds none; never raises.

        A channel is named only if all who can read `place` may know its name.
        """


class PlainDirectory:
    """The start of a `Directory` whose platform has no time zones, groups or markup for mentions."""

    async def timezone(self, person: str) -> str | None:
        return None

    async def groups(self, person: str, place: str, among: Collection[str]) -> set[str]:
        return set()

    async def members(self, group: str) -> set[str]:
        return set()

    def mentioned(self, text: str) -> set[str]:
        return set()

    async def spell_out(self, text: str, place: str) -> str:
        return text


class History(Protocol):
    """Reads what was said while the bot was away, leaving room in the rate limits for live work."""

    async def places(self) -> list[Thread]:
        """Where a mention or DM could be waiting: top levels, and threads if the platform lists them."""

    def since(self, thread: Thread, after: float) -> AsyncIterator[Incoming]:
        """Every message sent after that time, oldest first, just as it would have arrived live.

        For a top level, each message is followed by the replies under it. Waits out rate limits itself.
        """

    async def before(self, thread: Thread, ref: MessageRef, most: int) -> list[Incoming]:
        """The thread's opening message and the latest ones before `ref`: at most `most`, oldest first.

        Someone is waiting for this, so it does not queue behind `since`.
        """

    def download(self, ref: MessageRef, attachment: Attachment) -> AsyncIterator[bytes]:
        """The content, in chunks. The caller stops reading at its own limit. Raises `NoDownload`."""


class Live(Protocol):
    """Progress, which may be dropped. A draft is sent with `Channel.post` and ended with `Channel.edit`."""

    def allowances(self, call: Call, thread: Thread) -> Sequence[Allowance]:
        """Pure."""

    async def seen(self, thread: Thread, ref: MessageRef) -> None:
        """Show that work on this message has begun. The thread is open."""

    async def update(self, ref: MessageRef, post: Post) -> bool:
        """Make a draft show this text and step. Calls for one draft never overlap.

        False if that takes a new draft: the message is gone, or it is a stream that has ended, is about to
        expire, or would have to take text back. The text ends on a whole word.
        """


class Channel(Protocol):
    @property
    def platform(self) -> str: ...

    @property
    def directory(self) -> Directory: ...

    @property
    def history(self) -> History: ...

    @property
    def live(self) -> Live: ...

    @property
    def upload_limit(self) -> int:
        """The most bytes in a post's file."""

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

    async def edit(self, ref: MessageRef, post: Post | None) -> bool:
        """Replace a message's text and buttons, or delete it. False if it was gone.

        It may be a draft, also one that an earlier process left streaming.
        """

    async def mark(self, ref: MessageRef, sign: Sign) -> None: ...

    async def whisper(self, click: Click, text: str) -> None:
        """Answer a click so that only the person who clicked sees it."""
