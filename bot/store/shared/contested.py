"""Posts that two replicas may both have sent: one that lost its lease meanwhile, and its successor."""

from sqlalchemy import Connection, exists, select

from bot.domain.chat import MessageRef
from bot.store import outbox
from bot.store.codec import Json
from bot.store.shared.leases import NOW
from bot.store.tables import contested_posts as table

KEPT_SECONDS = 30 * 24 * 3600
c, o = table.c, outbox.c
_REF = Json[MessageRef](MessageRef)


def note(conn: Connection, conversation: int, key: str, message: MessageRef, *, late: bool) -> None:
    """The successor's message stands. A `late` one stands only if it is the same."""
    values = {"key": key, "conversation": conversation, "message": _REF.dump(message), "late": late}
    conn.execute(table.insert().values(at=NOW, **values))


def delete_duplicates(conn: Connection, now: float) -> None:
    """Of the posts that the successor has finished with."""
    other = table.alias().c
    unsent = exists().where(o.state == outbox.State.DUE, o.key == c.key, o.message.is_(None))
    stands = exists().where(~other.late, other.key == c.key, other.message == c.message)
    for row in conn.execute(select(table, stands.label("stands")).where(c.late, ~unsent)).all():
        conn.execute(table.delete().where(c.id == row.id))
        if not row.stands:
            outbox.delete_message(conn, row.conversation, f"late{row.id}", _REF.load(row.message), now)
    conn.execute(table.delete().where(c.at < NOW - KEPT_SECONDS))
