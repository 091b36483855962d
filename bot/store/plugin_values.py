"""Plugins' key-value stores. A value is erased with the conversation or the person that last wrote it."""

from dataclasses import asdict, dataclass
from enum import Enum, auto

from sqlalchemy import ColumnElement, Connection, func, select, tuple_

from bot.domain.people import Tier, Trust
from bot.store.tables import plugin_values as table

MOST_KEYS = 1000
c = table.c


@dataclass(frozen=True, slots=True)
class Shelf:
    plugin: str
    scope: str


@dataclass(frozen=True, slots=True)
class Value:
    key: str
    value: str
    """JSON."""
    conversation: int
    person: str
    trust: Trust
    audience: Tier
    written_at: float


class Put(Enum):
    STORED = auto()
    TAKEN = auto()
    FULL = auto()


def _on(shelf: Shelf, key: str | None = None) -> ColumnElement[bool]:
    whole = (c.plugin == shelf.plugin) & (c.scope == shelf.scope)
    return whole if key is None else whole & (c.key == key)


def read(conn: Connection, shelf: Shelf, clearance: Tier, key: str | None) -> list[Value]:
    """Those that a place with this clearance may see: the one under `key`, or else all."""
    rows = conn.execute(select(table).where(_on(shelf, key), c.audience <= clearance))
    return [
        Value(r.key, r.value, r.conversation, r.person, Trust(r.trust), Tier(r.audience), r.written_at)
        for r in rows
    ]


def put(conn: Connection, shelf: Shelf, value: Value, *, replace: bool) -> Put:
    if conn.scalar(select(c.key).where(_on(shelf, value.key))) is not None:
        if not replace:
            return Put.TAKEN
        delete(conn, shelf, value.key)
    elif conn.execute(select(func.count()).where(_on(shelf))).scalar_one() >= MOST_KEYS:
        return Put.FULL
    conn.execute(table.insert(), asdict(shelf) | asdict(value))
    return Put.STORED


def delete(conn: Connection, shelf: Shelf, key: str) -> None:
    conn.execute(table.delete().where(_on(shelf, key)))


def erase(conn: Connection, conversation: int) -> None:
    conn.execute(table.delete().where(c.conversation == conversation))


def erase_person(conn: Connection, person: str) -> None:
    conn.execute(table.delete().where(c.person == person))


def expire(conn: Connection, before: float, most: int) -> int:
    old = select(*table.primary_key).where(c.written_at < before).limit(most).correlate(None)
    return conn.execute(table.delete().where(tuple_(*table.primary_key).in_(old))).rowcount
