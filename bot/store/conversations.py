from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from bot.domain.bounds import Choices
from bot.domain.people import Thread
from bot.store.codec import Json
from bot.store.tables import conversations as table

c = table.c
_BY_ID = select(table).where(c.id == bindparam("id_"))
_BY_KEY = select(table).where(c.key == bindparam("key_"))
_CHOICES = Json[Choices](Choices)
_NONE = Choices()
_INSERT = table.insert()
_UPDATE = table.update().where(c.id == bindparam("id_"))


@dataclass(frozen=True, slots=True)
class Conversation:
    id: int
    key: str
    place: str
    thread: str | None
    """None for a scheduled run, until its first post opens a thread."""
    direct: bool
    title: str
    starter: str
    talker: str | None
    """The first person to have spoken in it."""
    shared: bool
    """Whether anyone else has, since the bot joined."""
    joined_at: float
    active_at: float
    context_from: int
    """The first log entry that the model still sees."""
    unknown_calls: str
    """Fingerprints, separated by spaces, of the writes whose outcome is unknown."""
    era_from: int
    """The first log entry since it last started afresh. Each era has its own workspace."""
    revision: int
    """Goes up when logged entries are rewritten, so that nobody goes on from a copy of the old ones."""
    choices: Choices

    @property
    def address(self) -> Thread:
        """Where its posts go."""
        return Thread(self.place, self.thread or "")


def load(row: Row[*tuple[Any, ...]]) -> Conversation:
    values: list[Any] = [*row[:-1], _CHOICES.load(row[-1]) if row[-1] else _NONE]
    return Conversation(*values)


def get(conn: Connection, id: int) -> Conversation:
    return load(conn.execute(_BY_ID, {"id_": id}).one())


def find(conn: Connection, thread: Thread) -> Conversation | None:
    row = conn.execute(_BY_KEY, {"key_": thread.key}).first()
    return load(row) if row else None


def choose(conn: Connection, id: int, **choices: Any) -> None:
    update(conn, id, choices=_CHOICES.dump(replace(get(conn, id).choices, **choices)))


def create(
    conn: Connection, thread: Thread, *, title: str, starter: str, at: float, direct: bool = False
) -> Conversation:
    return _create(conn, thread.key, thread.place, thread.id, direct, title, starter, starter, at)


def create_unopened(
    conn: Connection, key: str, place: str, title: str, starter: str, at: float
) -> Conversation:
    return _create(conn, key, place, None, False, title, starter, None, at)


def _create(
    conn: Connection,
    key: str,
    place: str,
    thread: str | None,
    direct: bool,
    title: str,
    starter: str,
    talker: str | None,
    at: float,
) -> Conversation:
    values = (key, place, thread, direct, title, starter, talker, False, at, at, 0, "", 0, 0)
    inserted = conn.execute(_INSERT, dict(zip(c.keys()[1:], (*values, ""), strict=True)))
    return Conversation(inserted.inserted_primary_key[0], *values, _NONE)  # type: ignore[index]


def update(conn: Connection, id: int, **values: Any) -> None:
    conn.execute(_UPDATE, {"id_": id, **values})


def change(conn: Connection, conversation: Conversation, **values: Any) -> Conversation:
    update(conn, conversation.id, **values)
    return replace(conversation, **values)


def open_at(conn: Connection, id: int, thread: Thread) -> None:
    """Give a scheduled run its thread. If a quick reply has claimed the thread already, that one keeps it."""
    update(conn, id, thread=thread.id, **({} if find(conn, thread) else {"key": thread.key}))


def active_since(conn: Connection, platform: str, since: float) -> list[Thread]:
    """The most recently active first."""
    query = (
        select(c.place, c.thread)
        .where(c.active_at >= since, c.place.startswith(f"{platform}:"), c.thread.is_not(None))
        .order_by(c.active_at.desc())
    )
    return [Thread(*row) for row in conn.execute(query)]
