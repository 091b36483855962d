"""A whole conversation, at the wish of someone in it."""

from pathlib import Path

from sqlalchemy import Connection, func, select

from bot.store import actions, audit, conversations, grants, inbox, log, outbox, plugin_values, tables, turns
from bot.store.audit import Kind
from bot.store.erasure import parts, remembered

_ABOUT_THE_BOT = (
    *(Kind.GRANTED, Kind.REVOKED, Kind.PAUSED, Kind.RESUMED, Kind.LIMIT_RAISED, Kind.RELOADED),
    *(Kind.MEMORY, Kind.FORGOTTEN, Kind.ERASED),
)


def forget(conn: Connection, conversation: int, data_dir: Path, now: float, by: str = "") -> None:
    """Its cards must have been withdrawn.

    The audit trail keeps all that it has on a write that started, or whoever asked could hide it.
    """
    for id in (conversation, *_beside(conn, conversation)):
        _forget(conn, id, data_dir, now, by)


def _beside(conn: Connection, conversation: int) -> list[int]:
    """The conversations of the scheduled runs that posted in its thread, unless they are still at work."""
    known, c = conversations.get(conn, conversation), tables.conversations.c
    runs = select(c.id).where(c.place == known.place, c.thread == known.thread, c.id != conversation)
    return [
        id
        for id in conn.scalars(runs).all()
        if log.end(conn, id) and not (turns.unfinished(conn, id) or inbox.queue(conn, id))
    ]


def _forget(conn: Connection, conversation: int, data_dir: Path, now: float, by: str) -> None:
    c, other = audit.c, tables.audit.alias().c
    started = (other.conversation == conversation, other.kind == Kind.STARTED)
    erased = audit.erase(
        conn,
        "content",
        c.conversation == conversation,
        c.kind.not_in((Kind.STARTED, *_ABOUT_THE_BOT)),
        *(
            func.coalesce(c[key], "").not_in(select(other[key]).where(*started, other[key].is_not(None)))
            for key in ("call", "action")
        ),
    )
    audit.record(conn, audit.Entry(now, Kind.FORGOTTEN, by, conversation), erased=erased)
    wipe(conn, conversation, data_dir)


def wipe(conn: Connection, conversation: int, data_dir: Path) -> None:
    for part in (actions, grants, outbox, plugin_values):
        part.erase(conn, conversation)
    parts.finish_items(conn, [inbox.State.PARKED], tables.inbox.c.conversation == conversation)
    parts.blank_turns(conn, tables.turns.c.conversation == conversation)
    remembered.delete(conn, tables.memories.c.conversation == conversation)
    parts.clear(conn, conversation, data_dir)
