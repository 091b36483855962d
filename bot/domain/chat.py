"""What passes between a platform and the engine."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from bot.domain.people import Thread


@dataclass(frozen=True, slots=True)
class MessageRef:
    """Where a message is, in the platform's own ids. Only the adapter that made it interprets `channel`."""

    channel: str
    id: str


@dataclass(frozen=True, slots=True)
class Incoming:
    """A person's message. Adapters drop those of bots, and those from servers that are not served."""

    ref: MessageRef
    thread: Thread
    """Where the answer belongs: the message's thread, the one it would open, or a DM's top level."""
    person: str
    text: str
    """As typed, without the mention of the bot."""
    sent_at: float
    """The platform's time, in seconds since the epoch."""
    direct: bool = False
    """In a one-to-one DM."""
    mentions_bot: bool = False
    addresses_other: bool = False
    """Opens with a mention of someone else, or replies to someone else."""


@dataclass(frozen=True, slots=True)
class Changed:
    """A message was edited or, when `text` is None, deleted."""

    platform: str
    ref: MessageRef
    text: str | None


@dataclass(frozen=True, slots=True)
class Click:
    id: str
    """The same for a redelivery, different for another press."""
    thread: Thread
    person: str
    value: str


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    value: str
    """At most 100 ASCII characters, distinct within a post. Comes back in `Click.value`."""
    style: Literal["plain", "primary", "danger"] = "plain"


@dataclass(frozen=True, slots=True)
class File:
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class Post:
    """One message from the bot. Nothing in `text` or `verbatim` may ping anyone or unfurl a link."""

    text: str
    """Markdown."""
    verbatim: str = ""
    """Shown under the text in a code block, character for character. Never holds a backtick."""
    buttons: tuple[Button, ...] = ()
    file: File | None = None
    """Visible with or just before the message, or else the post fails. Edits leave it alone."""
    notify: tuple[str, ...] = ()
    """People to ping, at most ten. The only pings the bot ever makes."""


class Sign(Enum):
    """A mark on a person's message that shows what became of it."""

    STEERING = auto()
    QUEUED = auto()
