"""Everything that arrives. A finished item keeps its key, which is what makes a redelivery harmless."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, or_, select

from bot.domain.bounds import UNBOUNDED, Bounds
from bot.domain.chat import Attachment, Incoming, MessageRef
from bot.store.codec import Json
from bot.store.prepared import Prepared
from bot.store.signals import UrgentWaiting, WorkWaiting, emit
from bot.store.tables import inbox as table


class Kind(StrEnum):
    ASK = auto()
    """Steers its speaker's running turn, or else starts one."""
    LATER = auto()
    """Never steers."""
    TASK = auto()
    """A schedule's prompt."""
    HEARD = auto()
    """Talk that was not for the bot."""
    COMMAND = auto()
    CLICK = auto()
    REDACT = auto()
    """Its text is the id of an item that was deleted on the platform after it entered the log."""


class State(StrEnum):
    WAITING = auto()
    """In its conversation's queue."""
    CONTEXT = auto()
    """Joins the log when the next turn starts."""
    URGENT = auto()
    """Bypasses the queue."""
    PARKED = auto()
    """Joins the queue if its author presses a button."""
    DONE = auto()


@dataclass(frozen=True, slots=True)
class Source:
    """The message that an item is, and what came with its text."""

    ref: MessageRef
    attachments: tuple[Attachment, ...] = ()
    quoted: str = ""
    bot: str | None = None
    foreign: bool = False
    """Its text holds words that are not its sender's."""

    @staticmethod
    def of(message: Incoming) -> "Source | None":
        """None for a slash command, which is no message on the platform."""
        return (
            Source(message.ref, message.attachments, message.quoted, message.bot)
            if message.ref.channel
            else None
        )


@dataclass(frozen=True, slots=True)
class Item:
    id: int
    conversation: int | None
    kind: Kind
    state: State
    person: str
    text: str
    sent_at: float
    source: Source | None = None
    bounds: Bounds = UNBOUNDED


@dataclass(frozen=True, slots=True)
class Load:
    """How things stand for a message that is about to be stored."""

    seen: bool
    of_person: int
    of_conversation: int


c = table.c
_COLUMNS = select(c.id, c.conversation, c.kind, c.state, c.person, c.text, c.sent_at, c.source, c.bounds)
_BOUNDS = Json[Bounds](Bounds)
_SOURCE = Json[Source](Source)
_HERE = c.conversation == bindparam("conversation_")
_COUNT = select(func.count()).where(c.state == State.WAITING)
_LOAD = Prepared(
    select(
        exists().where(c.key == bindparam("key_")),
        _COUNT.where(c.person == bindparam("person_"), c.kind != Kind.TASK).scalar_subquery(),
        _COUNT.where(_HERE).scalar_subquery(),
    )
)
_QUEUE = Prepared(_COLUMNS.where(or_(c.state == State.WAITING, c.state == State.CONTEXT), _HERE))
_BY_ID = Prepared(_COLUMNS.where(c.id == bindparam("id_")))
_INSERT = Prepared(table.insert())
_WRITTEN = c.keys()[1:]
_MOVE = Prepared(table.update().where(c.id == bindparam("id_"), c.state == bindparam("state_")))


def _item(row: Sequence[Any]) -> Item:
    id, conversation, kind, state, person, text, sent_at, source, bounds = row
    source, bounds = source and _SOURCE.load(source), _BOUNDS.load(bounds) if bounds else UNBOUNDED
    return Item(id, conversation, Kind(kind), State(state), person, text, sent_at, source, bounds)


def load(conn: Connection, key: str, person: str, conversation: int | None = None) -> Load:
    [(seen, *waiting)] = _LOAD.rows(conn, {"key_": key, "person_": person, "conversation_": conversation})
    return Load(bool(seen), *waiting)


def add(
    conn: Connection,
    key: str,
    conversation: int | None,
    kind: Kind,
    state: State,
    person: str,
    text: str,
    sent_at: float,
    source: Source | None = None,
    bounds: Bounds = UNBOUNDED,
) -> Item:
    values = (conversation, kind, state, person, text, sent_at)
    stored = (source and _SOURCE.dump(source), None if bounds is UNBOUNDED else _BOUNDS.dump(bounds))
    id = _INSERT.insert(conn, dict(zip(_WRITTEN, (key, *values, *stored), strict=True)))
    _announce(conn, id, conversation, state)
    return Item(id, *values, source, bounds)


def _announce(conn: Connection, id: int, conversation: int | None, state: State) -> None:
    if state is State.WAITING and conversation:
        emit(conn, WorkWaiting(conversation))
    elif state is State.URGENT:
        emit(conn, UrgentWaiting(id))


def get(conn: Connection, id: int) -> Item | None:
    return next(map(_item, _BY_ID.rows(conn, {"id_": id})), None)


def queue(conn: Connection, conversation: int) -> list[Item]:
    """What waits and what was overheard, in order of arrival."""
    # Sorted here: asked to order by id, SQLite is tempted to walk the whole table.
    return sorted(map(_item, _QUEUE.rows(conn, {"conversation_": conversation})), key=lambda i: i.id)


def move(conn: Connection, item: Item, state: State, **values: Any) -> bool:
    """False if the item is no longer in the state that it was read in."""
    if moved := _MOVE.run(conn, {"id_": item.id, "state_": item.state, "state": state, **values}):
        _announce(conn, item.id, item.conversation, state)
    return bool(moved)


def finish(conn: Connection, items: Iterable[Item]) -> None:
    for item in items:
        move(conn, item, State.DONE, text="", source=None, bounds=None)


def find(conn: Connection, *keys: str) -> list[Item]:
    return [_item(row) for row in conn.execute(_COLUMNS.where(c.key.in_(keys)))]


def parked(conn: Connection, conversation: int) -> list[Item]:
    query = _COLUMNS.where(c.state == State.PARKED, c.conversation == conversation)
    return [_item(row) for row in conn.execute(query)]


def announce_unfinished(conn: Connection) -> None:
    query = select(c.id, c.conversation, c.state).where(c.state.in_([State.WAITING, State.URGENT]))
    for id, conversation, state in sorted(conn.execute(query)):
        _announce(conn, id, conversation, State(state))
