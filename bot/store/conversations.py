from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, bindparam, select

from bot.domain.bounds import Choices
from bot.domain.people import Thread
from bot.store.codec import Json
from bot.store.prepared import Prepared
from bot.store.tables import conversations as table

c = table.c
_BY_ID = Prepared(select(table).where(c.id == bindparam("id_")))
_BY_KEY = Prepared(select(table).where(c.key == bindparam("key_")))
_CHOICES = Json[Choices](Choices)
_NONE = Choices()
_INSERT = Prepared(table.insert())
_WRITTEN = c.keys()[1:]
_UPDATE = Prepared(table.update().where(c.id == bindparam("id_")))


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


def load(row: Sequence[Any]) -> Conversation:
    id, key, place, thread, direct, title, starter, talker, shared, *plain, choices = row
    rest: list[Any] = [*plain, _CHOICES.load(choices) if choices else _NONE]
    return Conversation(id, key, place, thread, bool(direct), title, starter, talker, bool(shared), *rest)


def get(conn: Connection, id: int) -> Conversation:
    [row] = _BY_ID.rows(conn, {"id_": id})
    return load(row)


def by_id(conn: Connection, id: int) -> Conversation | None:
    """For an id that came from outside."""
    return next(map(load, _BY_ID.rows(conn, {"id_": id})), None)


def find(conn: Connection, thread: Thread) -> Conversation | None:
    return next(map(load, _BY_KEY.rows(conn, {"key_": thread.key})), None)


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
    id = _INSERT.insert(conn, dict(zip(_WRITTEN, (*values, ""), strict=True)))
    return Conversation(id, *values, _NONE)


def update(conn: Connection, id: int, **values: Any) -> None:
    _UPDATE.run(conn, {"id_": id, **values})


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
