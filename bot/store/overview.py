"""What only the console's pages read. Who may see it is the caller's to decide."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from bot.store import audit, tables, turns
from bot.store.audit_reading import FIELDS, Filter
from bot.store.browsing import ANY_TURN
from bot.store.prepared import Prepared
from bot.store.tables.base import Id

t, e, p = turns.c, tables.events.c, tables.api_posts.c
_ID, _TURN = bindparam("id", type_=Id), bindparam("turn", type_=Id)
_TURN_IDS = Prepared(select(t.id).where(ANY_TURN, t.conversation == _ID))
# The additions keep SQLite on the conversation's own index.
_SEQ_BEFORE = select(func.max(e.seq) + 1).where(e.conversation == _ID, e.turn + 0 < _TURN)
_POST_BEFORE = select(func.max(p.id + 0)).where(p.conversation == _ID, p.turn < _TURN)


def names(conn: Connection, conversations: Collection[int]) -> dict[str, str]:
    """Of those who have taken a turn in them."""
    query = select(t.person, func.max(t.name)).where(ANY_TURN, t.conversation.in_(conversations))
    return dict(conn.execute(query.group_by(t.person)).all())


def turn_ids(conn: Connection, conversation: int) -> list[int]:
    return sorted(id for (id,) in _TURN_IDS.rows(conn, {"id": conversation}))


def before_turn(conn: Connection, conversation: int, turn: int) -> tuple[int, int]:
    """Where the log stood when that turn began, and the last post by then."""
    which = {"id": conversation, "turn": turn}
    return conn.scalar(_SEQ_BEFORE, which) or 0, conn.scalar(_POST_BEFORE, which) or 0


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
