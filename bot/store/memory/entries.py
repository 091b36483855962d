"""Entries that someone asked to have remembered."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from bot.domain import memory as scopes
from bot.domain.memory import TEAM, Memory, View
from bot.domain.people import Tier, Trust
from bot.store.memory import terms
from bot.store.prepared import Prepared
from bot.store.signals import Notice, emit
from bot.store.tables import memories as table
from bot.store.tables import memory_quotes
from bot.store.tables.base import Id

SAVED = "memory.saved"
"""The topic of a notice whose text is a scope."""
REMOVED = "memory.removed"

c = table.c
COLUMNS = (c.scope, c.text, c.author, c.name, c.trust, c.audience, c.at, c.id)
IS_ENTRY = c.seq.is_(None)
_INSERT = Prepared(table.insert())
_AS_GOOD = Prepared(
    select(c.id).where(
        IS_ENTRY,
        *(c[name] == bindparam(name) for name in ("scope", "author", "text")),
        c.trust >= bindparam("trust"),
        c.audience <= bindparam("audience"),
    )
)
_NUMBER, _q = bindparam("number_", type_=Id), memory_quotes.c
_UNQUOTE = Prepared(
    memory_quotes.delete().where(_q.conversation == bindparam("conversation_"), _q.number == _NUMBER)
)
_QUOTE = Prepared(
    memory_quotes.insert().values(
        conversation=bindparam("conversation_"),
        number=_NUMBER,
        memory=select(c.id).where(c.id == _NUMBER).scalar_subquery(),
    )
)


def load(row: Sequence[Any]) -> Memory:
    scope, text, author, name, trust, audience, at, id = row
    return Memory(scope, text, author, name, Trust(trust), Tier(audience), at, id)


def values(memory: Memory) -> dict[str, Any]:
    columns = {name: value for name, value in asdict(memory).items() if name != "id"}
    return columns | {"terms": terms.of(memory.scope, memory.text)}


def visible(view: View) -> ColumnElement[bool]:
    return c.scope.in_(view.scopes) & (c.audience <= view.clearance)


def count(conn: Connection, *which: ColumnElement[bool]) -> int:
    return conn.execute(select(func.count()).where(IS_ENTRY, *which)).scalar_one()


def save(conn: Connection, new: Memory, conversation: int, request: str) -> int:
    row = values(new) | {"conversation": conversation, "request": request}
    emit(conn, Notice(SAVED, new.scope))
    return _INSERT.insert(conn, row)


def like(conn: Connection, new: Memory) -> int | None:
    """An entry that makes this one needless."""
    alike = {name: getattr(new, name) for name in ("scope", "author", "text", "trust", "audience")}
    return next((id for (id,) in _AS_GOOD.rows(conn, alike)), None)


def get(conn: Connection, view: View, id: int) -> Memory | None:
    row = conn.execute(select(*COLUMNS).where(c.id == id, IS_ENTRY, visible(view))).first()
    return load(row) if row else None


def latest(conn: Connection, view: View, most: int, skip: int = 0) -> list[Memory]:
    query = select(*COLUMNS).where(IS_ENTRY, visible(view)).order_by(c.id.desc()).limit(most).offset(skip)
    return [load(row) for row in conn.execute(query)]


def scopes_in_use(conn: Connection) -> set[str]:
    return set(conn.scalars(select(c.scope).where(IS_ENTRY).distinct()))


def with_schedules(conn: Connection, view: View, place: str) -> View:
    """Also what the schedules that post in the place have saved."""
    theirs = [scope for scope in scopes_in_use(conn) if scope.startswith(scopes.of_schedule("", place))]
    return replace(view, scopes=(*view.scopes, *theirs))


def confirm(conn: Connection, memory: Memory, tier: Tier, now: float) -> Memory:
    trust = max(memory.trust, Trust(tier))
    conn.execute(table.update().where(c.id == memory.id), {"trust": trust, "at": now})
    return replace(memory, trust=trust, at=now)


def promote(conn: Connection, memory: Memory) -> Memory:
    """It then outlasts its conversation, or a member's `!forget` could delete it."""
    shared = replace(memory, scope=TEAM, audience=max(memory.audience, Tier.MEMBER))
    row = values(shared) | {"conversation": None, "request": None}
    conn.execute(table.update().where(c.id == memory.id), row)
    emit(conn, Notice(SAVED, TEAM))
    return shared


def delete(conn: Connection, *which: ColumnElement[bool]) -> int:
    if deleted := conn.execute(table.delete().where(*which)).rowcount:
        emit(conn, Notice(REMOVED))
    return deleted


def forget_schedule(conn: Connection, schedule: str) -> None:
    own = [s for s in scopes_in_use(conn) if s.split(" ", 2)[::2] == ["schedule", schedule]]
    delete(conn, IS_ENTRY, c.scope.in_(own))


def quote(conn: Connection, conversation: int, numbers: Sequence[int]) -> None:
    """Note that a log now holds copies of these. One that has gone meanwhile is noted as gone."""
    rows = [{"conversation_": conversation, "number_": number} for number in numbers]
    _UNQUOTE.run_many(conn, rows)
    _QUOTE.run_many(conn, rows)
