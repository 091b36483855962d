"""What a test can do and see on any chat platform. Ids are the platform's own; `key` makes config keys."""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from dataclasses import dataclass, field

from tests.fakes.base import Server


@dataclass(eq=False)
class Message:
    id: str
    place: str
    thread: str
    """Empty at the top level."""
    author: str
    text: str
    """Everything that a reader sees, code blocks included."""
    at: float
    buttons: dict = field(default_factory=dict)
    """Label to value."""
    files: dict = field(default_factory=dict)
    """Name to text, or to bytes if it is not UTF-8."""
    pings: set = field(default_factory=set)
    """Everyone whom the platform would notify: user ids, or "everyone"."""
    reactions: list = field(default_factory=list)
    deleted: bool = False
    seen: bool = False
    """Whether the bot has shown, by a reaction or by typing in its thread, that it is at work on it."""
    versions: list = field(default_factory=list)
    """`(time.monotonic(), text)` for each state that a message of the bot's has been in."""


SIGN_IN = object()
"""As a file's content: its download gives a sign-in page, or is refused."""


@dataclass
class Lose:
    """The platform acts, and the connection drops before the response."""


@dataclass
class Break:
    """A server error, with nothing done."""


@dataclass
class Limit:
    """A 429. Asking for the same thing again before `seconds` have passed is a violation."""

    seconds: float


@dataclass
class Forbid:
    """A permanent refusal, as for an archived channel or a locked thread."""


class FakePlatform(Server, ABC):
    name: str
    bot_id: str

    def __init__(self, speed=1):
        """`speed` runs the rate-limit clock that many times faster."""
        super().__init__()
        self.speed = speed
        self.messages = []
        self.whispers = defaultdict(list)
        """User id to the texts that only they saw."""
        self.calls = defaultdict(int)
        """Requests so far, by operation: post, edit, delete, open, history, person, mark, connect, download.

        Starting a stream is a post, and appending to it or stopping it an edit.
        """
        self.faults = defaultdict(deque)
        self.online = False
        """Whether the bot has a socket that is ready for events."""

    def key(self, id):
        return f"{self.name}:{id}"

    def fail(self, operation, *faults):
        """Meet the next requests for that operation with these faults, one each."""
        self.faults[operation].extend(faults)

    def end_waits(self):
        """Skip to the end of every `Limit`, for a test that moves the bot's clock past them."""
        raise NotImplementedError

    def posts(self, place, thread=""):
        """The bot's messages that stand in a thread or top level."""
        where = (self.bot_id, place, thread, False)
        return [m for m in self.messages if (m.author, m.place, m.thread, m.deleted) == where]

    async def post_with(self, text, place, thread=""):
        return await self.until(lambda: next((m for m in self.posts(place, thread) if text in m.text), None))

    def describe(self):
        return "\n".join([*map(repr, self.messages[-30:]), f"{dict(self.whispers)=} {self.violations=}"])

    @property
    @abstractmethod
    def config(self):
        """The TOML section that points the bot here."""

    @property
    @abstractmethod
    def env(self):
        """The tokens that this server accepts."""

    @abstractmethod
    def add_person(self, name, guest=False):
        """Return a user id. On Discord a guest is only in the server whose tier is guest."""

    @abstractmethod
    def add_channel(self, members=None, guests=False):
        """Return a channel id. With `members` it is private to them; with `guests`, guests can read it."""

    @abstractmethod
    def dm(self, user):
        """The id of the bot's DM with the user."""

    @abstractmethod
    async def say(self, user, place, text, thread="", mention=False, bot=False, at=None, files=None):
        """Write as a person (or as another bot) and return the `Message`, without waiting for the bot.

        With no socket the message only enters the history. `at` backdates it. `files` maps names to bytes.
        Another bot's text is only in its blocks or embeds, as an alert's is.
        """

    @abstractmethod
    async def redeliver(self, message):
        """Send a message's events again."""

    @abstractmethod
    async def change(self, message, text):
        """Edit a person's message, or delete it when `text` is None."""

    @abstractmethod
    async def click(self, user, message, value):
        """Press the button with that value, even if it has just been removed; wait for the bot's ack."""

    async def fill(self, user, message, value, text):
        """Press a button that opens a form, type the text and submit it; wait for the bot's ack."""

    async def command(self, user, place, text, thread=""):
        """Type `/threadhand TEXT`; wait for the bot's ack. The answer arrives in `whispers`."""

    def add_group(self, name, members):
        """Make a user group or role, and return its config key."""

    async def leave_group(self, key, user): ...

    @abstractmethod
    async def drop_socket(self):
        """Close the socket so that events until the next connection are lost, not replayed."""

    @abstractmethod
    def go_silent(self):
        """Keep the present socket open, but send nothing more on it, not even answers to pings."""
