"""What a transaction tells the rest of the engine, once it has committed.

A signal only saves polling. All that it says is in the tables too, where a restart finds it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from bot.domain.chat import MessageRef

if TYPE_CHECKING:
    from bot.store.conversations import Conversation
    from bot.store.inbox import Item
    from bot.store.outbox import Due


@dataclass(frozen=True, slots=True)
class WorkWaiting:
    conversation: int


@dataclass(frozen=True, slots=True)
class NextInLine:
    """A request has come to a conversation that had nothing to do."""

    conversation: "Conversation"
    item: "Item"


@dataclass(frozen=True, slots=True)
class FollowUp:
    """A card is settled, and that person's turn goes on."""

    conversation: "Conversation"
    person: str


@dataclass(frozen=True, slots=True)
class UrgentWaiting:
    item: int


@dataclass(frozen=True, slots=True)
class Clicked:
    """The item that `UrgentWaiting` names, if it is a click."""

    item: "Item"


@dataclass(frozen=True, slots=True)
class PostDue:
    conversation: int
    recipient: str = ""
    """A person, for a post that goes to their DM rather than to the conversation's thread."""


@dataclass(frozen=True, slots=True)
class NextPost:
    """What a sender that starts on the lane now would read first."""

    lane: PostDue
    due: "Due"


@dataclass(frozen=True, slots=True)
class PostDueSoon:
    """An edit that other work should not wait behind, and that the next edit may make needless."""

    lane: PostDue


@dataclass(frozen=True, slots=True)
class DraftSent:
    conversation: int
    key: str
    message: MessageRef | None
    """None if it was dropped."""


@dataclass(frozen=True, slots=True)
class StopAsked:
    conversation: int
    turn: int
    by: str


@dataclass(frozen=True, slots=True)
class CardOpened:
    pass


@dataclass(frozen=True, slots=True)
class Switched:
    key: str
    value: int


@dataclass(frozen=True, slots=True)
class Spent:
    """What all replicas together have charged to a payer."""

    day: int
    payer: str
    dollars: float


@dataclass(frozen=True, slots=True)
class Erased:
    conversation: int


@dataclass(frozen=True, slots=True)
class Notice:
    """For whoever listens to the topic, on any replica. It may be lost."""

    topic: str
    text: str = ""


Signal = (
    WorkWaiting
    | NextInLine
    | FollowUp
    | UrgentWaiting
    | Clicked
    | PostDue
    | NextPost
    | PostDueSoon
    | DraftSent
    | StopAsked
    | CardOpened
    | Switched
    | Spent
    | Erased
    | Notice
)
LOCAL = (NextInLine, FollowUp, UrgentWaiting, Clicked, PostDue, NextPost, PostDueSoon)
"""The process that commits these acts on them itself. All others reach every replica."""


def emit(conn: Connection, signal: Signal) -> None:
    conn.info["signals"].append(signal)
