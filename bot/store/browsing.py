"""Reading conversations for lists and timelines. Who may see them is the caller's to decide."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    case,
    exists,
    func,
    literal,
    or_,
    select,
    tuple_,
)

from bot.domain.people import Tier
from bot.store import conversations, inbox, outbox, tables, turns
from bot.store.conversations import Conversation
from bot.store.prepared import Prepared
from bot.store.tables.base import Id

c, e, t, i, o = conversations.c, tables.events.c, turns.c, inbox.c, outbox.c


def _state_in(*states: turns.State) -> ColumnElement[bool]:
    """With plain values the list would be written out at each execution, which `Prepared` cannot do."""
    return t.state.in_([literal(state.value) for state in states])


def _any_in(*states: turns.State) -> ColumnElement[int]:
    return func.max(case((_state_in(*states), 1), else_=0))


ANY_TURN = _state_in(*turns.State)
"""Always true. The index by conversation starts with the state, so it is used only if that is named."""
_BEGUN = _state_in(turns.State.RUNNING, turns.State.HELD, turns.State.ENDED)
_TURN_ORDER = t.id + 0
"""Asked to order by the id itself, SQLite is tempted to walk the whole table."""
TOKENS = t.input_tokens + t.output_tokens + t.cache_read_tokens + t.cache_write_tokens

_ID, _IDS = bindparam("id", type_=Id), bindparam("ids", type_=Id, expanding=True)
_TURNS = (
    select(
        *(t.id, t.request, t.state, t.person, t.name, t.tier, t.persona, t.model, t.action, t.outcome),
        *(t.began_at, t.ended_at, t.dollars, TOKENS),
    )
    .where(t.conversation == _ID)
    .order_by(_TURN_ORDER)
)
_TURNS_FROM = Prepared(
    _TURNS.where(_BEGUN, bindparam("first", type_=Id) <= _TURN_ORDER).limit(bindparam("most"))
)
_REQUEST = select(t.request).where(t.id == bindparam("turn")).correlate(None).scalar_subquery()
_REQUEST_OF = Prepared(_TURNS.where(ANY_TURN, t.request == _REQUEST))
_TOTALS = (
    select(t.conversation, func.count(), func.sum(t.dollars), func.sum(TOKENS))
    .add_columns(_any_in(turns.State.READY, turns.State.RUNNING), _any_in(turns.State.HELD))
    .where(ANY_TURN, t.conversation.in_(_IDS))
    .group_by(t.conversation)
)
_QUEUED = select(i.conversation).where(i.state == inbox.State.WAITING, i.conversation.in_(_IDS))
_HAS_UNSENT = select(exists().where(o.state == outbox.State.DUE, o.conversation == _ID, o.recipient == ""))


class TurnRow(NamedTuple):
    id: int
    request: str
    state: str
    person: str
    name: str
    tier: int
    persona: str
    model: str
    action: str | None
    outcome: str | None
    began_at: float
    ended_at: float | None
    dollars: float
    tokens: int


@dataclass(frozen=True, slots=True)
class Totals:
    turns: int = 0
    dollars: float = 0
    tokens: int = 0
    running: bool = False
    held: bool = False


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
    return set(conn.scalars(_above(tier), {"ids": list(ids)})) if ids and tier < Tier.OWNER else set()


@cache
def _above(tier: Tier) -> Select[Any]:
    higher = (e.body.contains(f'"audience":{audience:d},') for audience in Tier if audience > tier)
    return select(c.id).where(c.id.in_(_IDS), exists().where(e.conversation == c.id, or_(*higher)))


def totals(conn: Connection, ids: Collection[int]) -> dict[int, Totals]:
    return {
        id: Totals(count, dollars, int(tokens), bool(running), bool(held))
        for id, count, dollars, tokens, running, held in conn.execute(_TOTALS, {"ids": list(ids)})
    }


def queued(conn: Connection, ids: Collection[int]) -> set[int]:
    return set(conn.scalars(_QUEUED, {"ids": list(ids)}))


def turns_from(conn: Connection, conversation: int, first: int, most: int) -> Sequence[TurnRow]:
    """Those that have begun. They begin and end in the order of their ids."""
    return [
        TurnRow(*row) for row in _TURNS_FROM.rows(conn, {"id": conversation, "first": first, "most": most})
    ]


def request_of(conn: Connection, conversation: int, turn: int) -> Sequence[TurnRow]:
    """All turns of that turn's request."""
    return [TurnRow(*row) for row in _REQUEST_OF.rows(conn, {"id": conversation, "turn": turn})]


def has_unsent(conn: Connection, conversation: int) -> bool:
    return bool(conn.scalar(_HAS_UNSENT, {"id": conversation}))


def waiting_under(conn: Connection, prefix: str) -> int:
    """How many queued items have a key that starts so."""
    which = (i.state == inbox.State.WAITING, i.key.startswith(prefix, autoescape=True))
    return conn.execute(select(func.count()).where(*which)).scalar_one()


def every_id(conn: Connection) -> list[int]:
    return list(conn.scalars(select(c.id).where(c.place != "").order_by(c.id)))
