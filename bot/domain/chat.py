"""What passes between a platform and the engine."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Literal

from bot.domain.bounds import UNBOUNDED, Bounds
from bot.domain.people import Thread


@dataclass(frozen=True, slots=True)
class MessageRef:
    """Where a message is, in the platform's own ids. Only the adapter that made it interprets `channel`."""

    channel: str
    id: str

    @staticmethod
    def nowhere(id: str = "") -> "MessageRef":
        """Of a request that is no message on a platform, such as a slash command. It has no `channel`."""
        return MessageRef("", id)


@dataclass(frozen=True, slots=True)
class Attachment:
    id: str
    """The platform's own. With the message's ref, it is enough to download the file days later."""
    name: str
    """As the sender wrote it, so never used as a path."""
    size: int
    """As the platform claims it, or 0 if it does not say."""


@dataclass(frozen=True, slots=True)
class Incoming:
    """A message. Adapters drop this bot's own, and those from servers that are not served."""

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
    attachments: tuple[Attachment, ...] = ()
    quoted: str = ""
    """What it replies to or forwards, with the author's name."""
    bot: str | None = None
    """The name of the other bot that wrote it, whose blocks and embeds are in `text`. Only ever context."""
    bounds: Bounds = UNBOUNDED


@dataclass(frozen=True, slots=True)
class Changed:
    """A message was edited or, when `text` is None, deleted."""

    platform: str
    ref: MessageRef
    text: str | None


@dataclass(frozen=True, slots=True)
class Click:
    """A button press, a submitted form or a slash command."""

    id: str
    """The same for a redelivery, different for another press."""
    thread: Thread
    person: str
    value: str
    text: str = ""
    """What was typed in the form, or after `/threadhand`."""


COMMAND = "command"
"""The `Click.value` of a slash command. Its sender always gets one whisper."""
FORM = "form:"
"""A button whose value starts with this opens a form with one text field. Only submitting that is a click."""
EDIT_FORM = f"{FORM}edit:"
"""Such a form starts out holding the post's `verbatim`."""


@dataclass(frozen=True, slots=True)
class CommandSpec:
    """A chat command, for a platform that wants to know them in advance."""

    name: str
    summary: str
    takes_text: bool


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    value: str
    """At most 100 ASCII characters, distinct within a post. Comes back in `Click.value`."""
    style: Literal["plain", "primary", "danger"] = "plain"


@dataclass(frozen=True, slots=True)
class File:
    name: str
    text: str = ""
    path: Path | None = None
    """Where the content is, in place of `text`."""

    def read(self) -> bytes:
        return self.path.read_bytes() if self.path else self.text.encode(errors="backslashreplace")


@dataclass(frozen=True, slots=True)
class Draft:
    """Marks a post as work in progress. Its text may be empty, and grows through `Live.update`."""

    person: str
    """Whom it answers."""
    step: str = ""
    """What is going on, as plain text of at most 100 characters. Empty while the answer is written."""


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
    draft: Draft | None = None


class Sign(Enum):
    """A mark on a person's message that shows what became of it."""

    STEERING = auto()
    QUEUED = auto()
