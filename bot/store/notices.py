"""Posts that belong to no conversation with anyone."""

from collections.abc import Iterable
from secrets import token_hex

from sqlalchemy import Connection

from bot.domain.chat import Post
from bot.domain.people import Thread
from bot.store import conversations, outbox


def to_people(conn: Connection, people: Iterable[str], text: str, now: float) -> None:
    """In their DMs."""
    id = _holder(conn, "", now)
    for person in people:
        outbox.add(conn, id, Post(text), now, recipient=person)


def to_thread(conn: Connection, thread: Thread, text: str, now: float) -> None:
    id = _holder(conn, thread.place, now)
    conversations.update(conn, id, thread=thread.id)
    outbox.add(conn, id, Post(text), now)


def _holder(conn: Connection, place: str, now: float) -> int:
    """The outbox keeps every post under a conversation."""
    return conversations.create_unopened(conn, f"notice:{token_hex(8)}", place, "", "", now).id
