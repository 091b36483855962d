"""Reading conversations for lists and timelines. Who may see them is the caller's to decide."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, case, exists, func, or_, select, tuple_

from bot.domain.people import Tier
from bot.store import conversations, inbox, outbox, tables, turns
from bot.store.conversations import Conversation

c, e, t, i = conversations.c, tables.events.c, turns.c, inbox.c
_TOKENS = t.input_tokens + t.output_tokens + t.cache_read_tokens + t.cache_write_tokens
_ANY_TURN = t.state.in_(turns.State)
"""For the index."""
_TURN_ORDER = t.id + 0
"""Asked to order by the id itself, SQLite is tempted to walk the whole table."""
_TURNS = select(
    *(t.id, t.request, t.state, t.person, t.name, t.tier, t.persona, t.model, t.action, t.outcome),
    *(t.began_at, t.ended_at, t.dollars, _TOKENS.label("tokens")),
).order_by(_TURN_ORDER)
TurnRow = Row[*tuple[Any, ...]]


@dataclass(frozen=True, slots=True)
class Totals:
    turns: int = 0
    dollars: float = 0
    tokens: int = 0
    running: bool = False
    held: bool = False


def find(conn: Connection, id: int) -> Conversation | None:
    row = conn.execute(select(tables.conversations).where(c.id == id)).first()
    return conversations.load(row) if row else None


def latest(
    conn: Connection,
    before: tuple[float, int] | None,
    most: int,
    *,
    person: str | None = None,
    place: str | None = None,
    not_in: Collection[str] = (),
) -> list[Conversation]:
    """By activity and id. With a person, other people's DMs are left out."""
    query = select(c.id).where(or_(~c.direct, c.talker == person)) if person else select(c.id)
    query = query.where(c.place.not_in(["", *not_in]))
    if before:
        query = query.where(c.active_at <= before[0], tuple_(c.active_at, c.id) < before)
    if place:
        query = query.where(c.place == place)
    order = (c.active_at.desc(), c.id.desc())
    ids = query.order_by(*order).limit(most).correlate(None)
    found = conn.execute(select(tables.conversations).where(c.id.in_(ids)).order_by(*order))
    return [conversations.load(row) for row in found]


def above(conn: Connection, ids: Collection[int], tier: Tier) -> set[int]:
    """Those whose log holds something, from any era, that is not for that tier."""
    higher = [e.body.contains(f'"audience":{audience:d},') for audience in Tier if audience > tier]
    if not (higher and ids):
        return set()
    return set(
        conn.scalars(select(c.id).where(c.id.in_(ids), exists().where(e.conversation == c.id, or_(*higher))))
    )


def totals(conn: Connection, ids: Collection[int]) -> dict[int, Totals]:
    running, held = (
        func.max(case((t.state.in_(states), 1), else_=0))
        for states in ([turns.State.READY, turns.State.RUNNING], [turns.State.HELD])
    )
    query = select(t.conversation, func.count(), func.sum(t.dollars), func.sum(_TOKENS), running, held)
    rows = conn.execute(query.where(_ANY_TURN, t.conversation.in_(ids)).group_by(t.conversation))
    return {
        id: Totals(n, cost, int(tokens), bool(runs), bool(waits)) for id, n, cost, tokens, runs, waits in rows
    }


def queued(conn: Connection, ids: Collection[int]) -> set[int]:
    return set(
        conn.scalars(select(i.conversation).where(i.state == inbox.State.WAITING, i.conversation.in_(ids)))
    )


def turns_from(conn: Connection, conversation: int, first: int, most: int) -> Sequence[TurnRow]:
    """Those that have begun. They begin and end in the order of their ids."""
    begun = t.state.in_([turns.State.RUNNING, turns.State.HELD, turns.State.ENDED])
    return conn.execute(
        _TURNS.where(begun, t.conversation == conversation, first <= _TURN_ORDER).limit(most)
    ).all()


def request_of(conn: Connection, conversation: int, turn: int) -> Sequence[TurnRow]:
    """All turns of that turn's request."""
    request = conn.scalar(select(t.request).where(t.id == turn))
    return conn.execute(_TURNS.where(_ANY_TURN, t.conversation == conversation, t.request == request)).all()


def has_unsent(conn: Connection, conversation: int) -> bool:
    o = outbox.c
    unsent = (o.state == outbox.State.DUE, o.conversation == conversation, o.recipient == "")
    return bool(conn.scalar(select(exists().where(*unsent))))


def waiting_under(conn: Connection, prefix: str) -> int:
    """How many queued items have a key that starts so."""
    which = (i.state == inbox.State.WAITING, i.key.startswith(prefix, autoescape=True))
    return conn.execute(select(func.count()).where(*which)).scalar_one()


def every_id(conn: Connection) -> list[int]:
    return list(conn.scalars(select(c.id).where(c.place != "").order_by(c.id)))
