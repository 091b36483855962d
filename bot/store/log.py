"""A conversation's ordered log, and the tool results that were too long to go in it whole."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from sqlalchemy import Connection, bindparam, func, select

from bot.domain.messages import Entry
from bot.store.codec import Json
from bot.store.tables import events, results

_ENTRY = Json[Entry](Annotated[Entry, Field(discriminator="kind")])
_READ = (
    select(events.c.body)
    .where(events.c.conversation == bindparam("conversation"), events.c.seq >= bindparam("seq"))
    .order_by(events.c.seq)
)
_APPEND = events.insert()


def read(conn: Connection, conversation: int, seq: int) -> list[Entry]:
    bodies = conn.execute(_READ, {"conversation": conversation, "seq": seq}).scalars().all()
    return [_ENTRY.load(body) for body in bodies]


def append(conn: Connection, conversation: int, turn: int, seq: int, entries: Sequence[Entry]) -> None:
    """`seq` is where the writer believes that the log ends. If it is wrong, the primary key objects."""
    rows = [
        {"conversation": conversation, "seq": position, "turn": turn, "body": _ENTRY.dump(entry)}
        for position, entry in enumerate(entries, seq)
    ]
    if rows:
        conn.execute(_APPEND, rows)


def end(conn: Connection, conversation: int) -> int | None:
    last = select(func.max(events.c.seq) + 1).where(events.c.conversation == conversation)
    return conn.execute(last).scalar()


def keep_result(conn: Connection, conversation: int, call_id: str, text: str) -> None:
    conn.execute(results.delete().where(results.c.conversation == conversation, results.c.call_id == call_id))
    conn.execute(results.insert(), {"conversation": conversation, "call_id": call_id, "text": text})


def read_result(
    conn: Connection, conversation: int, call_id: str, offset: int, length: int
) -> tuple[str, int] | None:
    """A part of a kept result, and its whole length."""
    query = select(func.substr(results.c.text, offset + 1, length), func.length(results.c.text)).where(
        results.c.conversation == conversation, results.c.call_id == call_id
    )
    row = conn.execute(query).first()
    return (row[0], row[1]) if row else None


def erase(conn: Connection, conversation: int) -> None:
    for table in (events, results):
        conn.execute(table.delete().where(table.c.conversation == conversation))
