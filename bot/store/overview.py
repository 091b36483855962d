"""What only the console's pages read. Who may see it is the caller's to decide."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, func, select

from bot.store import audit, inbox, outbox, tables, turns
from bot.store.audit_reading import FIELDS, Filter

t, e, p = turns.c, tables.events.c, tables.api_posts.c
_ANY_TURN = t.state.in_(turns.State)
"""For the index."""


def names(conn: Connection, conversations: Collection[int]) -> dict[str, str]:
    """Of those who have taken a turn in them."""
    query = select(t.person, func.max(t.name)).where(_ANY_TURN, t.conversation.in_(conversations))
    return dict(conn.execute(query.group_by(t.person)).all())


def turn_ids(conn: Connection, conversation: int) -> list[int]:
    return sorted(conn.scalars(select(t.id).where(_ANY_TURN, t.conversation == conversation)))


def before_turn(conn: Connection, conversation: int, turn: int) -> tuple[int, int]:
    """Where the log stood when that turn began, and the last post by then."""
    # The additions keep SQLite on the conversation's own index.
    seq = select(func.max(e.seq) + 1).where(e.conversation == conversation, e.turn + 0 < turn)
    post = select(func.max(p.id + 0)).where(p.conversation == conversation, p.turn < turn)
    return conn.scalar(seq) or 0, conn.scalar(post) or 0


def others_dms(conn: Connection, conversations: Collection[int], person: str) -> set[int]:
    c = tables.conversations.c
    return set(conn.scalars(select(c.id).where(c.id.in_(conversations), c.direct, c.talker != person)))


def audit_end(conn: Connection) -> int:
    return (conn.scalar(select(func.max(audit.c.seq))) or 0) + 1


def audit_entries(conn: Connection, wanted: Filter, among: range, most: int) -> Sequence[Row[Any]]:
    """The newest first."""
    a = audit.c
    within = (a.seq >= among.start, a.seq < among.stop)
    query = select(*(a[name] for name in FIELDS)).where(*within, *wanted.conditions())
    return conn.execute(query.order_by(a.seq.desc()).limit(most)).all()


@dataclass(frozen=True, slots=True)
class Load:
    running: int
    queued: int
    held: int
    unsent: int


def load(conn: Connection) -> Load:
    states = (
        (t.state, turns.State.RUNNING),
        (inbox.c.state, inbox.State.WAITING),
        (t.state, turns.State.HELD),
        (outbox.c.state, outbox.State.DUE),
    )
    return Load(*(conn.execute(select(func.count()).where(c == state)).scalar_one() for c, state in states))
