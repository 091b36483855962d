"""What probes, metrics and the health page ask of the database."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from bot.store import actions, inbox, outbox, turns
from bot.store.tables import cursors

_PROBE = "readiness"


@dataclass(frozen=True, slots=True)
class Backlog:
    turns_running: int
    messages_queued: int
    cards_waiting: int
    posts_unsent: int
    posts_failed: int


_STATES = (
    turns.c.state == turns.State.RUNNING,
    inbox.c.state == inbox.State.WAITING,
    actions.c.state == actions.State.PENDING,
    outbox.c.state == outbox.State.DUE,
    outbox.c.state == outbox.State.FAILED,
)
_COUNTS = select(*(select(func.count()).where(state).scalar_subquery() for state in _STATES))


def probe(conn: Connection, now: float) -> Backlog:
    """It writes, since a full disk or a read-only server still answers reads."""
    conn.execute(cursors.delete().where(cursors.c.key == _PROBE))
    conn.execute(cursors.insert(), {"key": _PROBE, "at": now})
    return backlog(conn)


def backlog(conn: Connection) -> Backlog:
    return Backlog(*conn.execute(_COUNTS).one())
