"""People's accounts at MCP servers: each from its link to its end, with its sealed secrets."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import ColumnElement, Connection, or_, select

from bot.store import tables
from bot.store.signals import Notice, emit

MINUTES = 10
"""For each stage of a sign-in."""
TOOLS_CHANGED = Notice("account_tools")
"""Someone's tools have changed, or the places where they may be used."""


class Stage(StrEnum):
    """In order. Only the tokens of a bound account are ever sent to a server."""

    LINKED = auto()
    """The proof is the link."""
    AWAY = auto()
    """A browser is at the authorization server. The proof is the OAuth `state`."""
    BACK = auto()
    """Its authorization code is being exchanged."""
    UNCONFIRMED = auto()
    """The proof is the code that the browser was shown."""
    BOUND = auto()


@dataclass(frozen=True, slots=True)
class Account:
    id: str
    person: str
    name: str
    """The person's, for the pages."""
    server: str
    issuer: str = ""
    stage: Stage = Stage.LINKED
    proof: str | None = None
    """A hash of what takes it to the next stage."""
    tries: int = 0
    lacking: dict[str, list[str]] = field(default_factory=dict)
    """By tool, the scopes that the server has asked for and that the account does not have."""
    expires_at: float | None = None
    """None once it is bound."""


@dataclass(frozen=True, slots=True)
class Shown:
    """What a server has shown to one person's account."""

    definitions: list[str]
    places: list[str]
    """Where they let it be used."""


a, s = tables.accounts.c, tables.account_secrets.c
p, t = tables.account_places.c, tables.account_tools.c
_BOUND = a.stage == Stage.BOUND


def _where(conn: Connection, *conditions: ColumnElement[bool]) -> list[Account]:
    rows = conn.execute(select(tables.accounts).where(*conditions).order_by(a.server)).mappings()
    return [Account(**{**r, "stage": Stage(r["stage"]), "lacking": json.loads(r["lacking"])}) for r in rows]


def _one(conn: Connection, *conditions: ColumnElement[bool]) -> Account | None:
    return next(iter(_where(conn, *conditions)), None)


def _drop(conn: Connection, *conditions: ColumnElement[bool]) -> None:
    conn.execute(tables.account_secrets.delete().where(s.account.in_(select(a.id).where(*conditions))))
    conn.execute(tables.accounts.delete().where(*conditions))


def bound(conn: Connection, person: str, server: str) -> Account | None:
    return _one(conn, a.person == person, a.server == server, _BOUND)


def under_way(conn: Connection, person: str, server: str, now: float) -> Account | None:
    return _one(conn, a.person == person, a.server == server, a.expires_at > now)


def proven(conn: Connection, stage: Stage, proof: str, now: float) -> Account | None:
    return _one(conn, a.proof == proof, a.stage == stage, a.expires_at > now)


def begin(conn: Connection, account: Account) -> None:
    """It replaces any other sign-in that the person has under way at that server."""
    _drop(conn, a.person == account.person, a.server == account.server, ~_BOUND)
    conn.execute(tables.accounts.insert(), asdict(account) | {"lacking": "{}"})


def change(conn: Connection, account: Account, /, **values: Any) -> bool:
    """False if it has left the stage that it was read at."""
    same = (a.id == account.id, a.stage == account.stage)
    return bool(conn.execute(tables.accounts.update().where(*same), values).rowcount)


def bind(conn: Connection, account: Account) -> bool:
    """It takes the place of the one that was bound."""
    if done := change(conn, account, stage=Stage.BOUND, proof=None, expires_at=None):
        _drop(conn, a.person == account.person, a.server == account.server, a.id != account.id)
    return done


def note_lacking(conn: Connection, id: str, tool: str, scopes: list[str]) -> None:
    if account := _one(conn, a.id == id):
        change(conn, account, lacking=json.dumps(account.lacking | {tool: scopes}))


def drop(conn: Connection, id: str) -> None:
    _drop(conn, a.id == id)


def sweep(conn: Connection, now: float) -> None:
    _drop(conn, a.expires_at <= now)
    conn.execute(tables.account_secrets.delete().where(s.expires_at <= now))


def disconnect(conn: Connection, person: str, server: str) -> None:
    _drop(conn, a.person == person, a.server == server)
    conn.execute(tables.account_places.delete().where(p.person == person, p.server == server))
    emit(conn, TOOLS_CHANGED)


def knows(conn: Connection, person: str) -> bool:
    return any(conn.scalar(select(c.person).where(c.person == person).limit(1)) for c in (a, p, t))


def erase_person(conn: Connection, person: str) -> None:
    _drop(conn, a.person == person)
    conn.execute(tables.account_places.delete().where(p.person == person))
    conn.execute(tables.account_tools.delete().where(t.person == person))


def secret(conn: Connection, account: str, key: str, now: float) -> bytes | None:
    live = or_(s.expires_at.is_(None), s.expires_at > now)
    sealed: bytes | None = conn.scalar(select(s.sealed).where(s.account == account, s.key == key, live))
    return sealed


def swap_secret(
    conn: Connection,
    account: str,
    key: str,
    expected: bytes | None,
    sealed: bytes | None,
    now: float,
    ttl: int | None,
) -> bool:
    """False if it is not the expected one, or the account has gone."""
    if secret(conn, account, key, now) != expected or not _one(conn, a.id == account):
        return False
    conn.execute(tables.account_secrets.delete().where(s.account == account, s.key == key))
    if sealed:
        values = {"account": account, "key": key, "sealed": sealed, "expires_at": ttl and now + ttl}
        conn.execute(tables.account_secrets.insert(), values)
    return True


def places(conn: Connection, person: str, server: str) -> list[str]:
    """Where the person lets their account be used."""
    return list(conn.scalars(select(p.place).where(p.person == person, p.server == server).order_by(p.place)))


def allow(conn: Connection, person: str, server: str, place: str, *, allowed: bool) -> None:
    row = {"person": person, "server": server, "place": place}
    conn.execute(tables.account_places.delete().filter_by(**row))
    if allowed:
        conn.execute(tables.account_places.insert(), row)
    emit(conn, TOOLS_CHANGED)


def shown(conn: Connection, server: str, listing: str) -> dict[str, Shown]:
    """By person. `listing` stands for the server at one URL."""
    found: dict[str, Shown] = {}
    for person, definition in conn.execute(select(t.person, t.definition).where(t.listing == listing)):
        found.setdefault(person, Shown([], [])).definitions.append(definition)
    for person, place in conn.execute(select(p.person, p.place).where(p.server == server)):
        if person in found:
            found[person].places.append(place)
    return found


def learn_tools(conn: Connection, account: Account, listing: str, listed: Mapping[str, str]) -> None:
    """`listed` holds definitions by name."""
    theirs = (t.listing == listing, t.person == account.person)
    known = dict(conn.execute(select(t.name, t.definition).where(*theirs)).all())
    if known == listed or not _one(conn, a.id == account.id):
        return
    conn.execute(tables.account_tools.delete().where(*theirs))
    whose = {"listing": listing, "person": account.person}
    if rows := [whose | {"name": name, "definition": definition} for name, definition in listed.items()]:
        conn.execute(tables.account_tools.insert(), rows)
    emit(conn, TOOLS_CHANGED)
