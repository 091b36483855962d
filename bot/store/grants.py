"""Approvals that last an hour."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from bot.domain.people import Trust
from bot.domain.tools import Need
from bot.store.actions import Decision
from bot.store.codec import Json
from bot.store.tables import grants as table


@dataclass(frozen=True, slots=True)
class Grant:
    id: str
    """That of the card on which it was given."""
    person: str
    tool: str
    definition: str
    targets: dict[str, Any]
    needs: tuple[Need, ...]
    reason: str
    """Why the call was held. One that a further rule holds is not covered."""
    floor: Trust
    decision: Decision
    expires_at: float


c = table.c
_GRANT = Json[Grant](Grant)
_CURRENT = (
    select(c.body)
    .where(c.conversation == bindparam("conversation_"), c.expires_at > bindparam("now_"))
    .order_by(c.expires_at)
)


def add(conn: Connection, conversation: int, grant: Grant) -> None:
    row = {"id": grant.id, "conversation": conversation, "expires_at": grant.expires_at}
    conn.execute(table.insert(), row | {"body": _GRANT.dump(grant)})


def current(conn: Connection, conversation: int, now: float) -> list[Grant]:
    bodies = conn.scalars(_CURRENT, {"conversation_": conversation, "now_": now})
    return [_GRANT.load(body) for body in bodies]


def remove(conn: Connection, grant: Grant) -> None:
    conn.execute(table.delete().where(c.id == grant.id))


def erase(conn: Connection, conversation: int) -> None:
    conn.execute(table.delete().where(c.conversation == conversation))


def drop_expired(conn: Connection, now: float) -> None:
    conn.execute(table.delete().where(c.expires_at <= now))
