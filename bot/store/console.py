"""Sign-in links and sessions. Only a hash is kept, and a fast one will do, as each is 256 random bits."""

from dataclasses import dataclass
from secrets import token_hex

from sqlalchemy import Connection, bindparam, exists, select

from bot.store import audit
from bot.store.prepared import Prepared
from bot.store.tables import console_sessions as table
from bot.store.tokens import digest

LINK_SECONDS = 10 * 60
SESSION_SECONDS = 12 * 3600
LOOK_SECONDS = 15 * 60
c = table.c
_VALID = (c.digest == bindparam("digest_")) & (c.expires_at > bindparam("now"))
_INVITED = select(c.person).where(_VALID, c.is_link)
_USE_LINK = table.delete().where(_VALID, c.is_link).returning(c.person)
_SESSION = Prepared(select(c.person, c.looking_since).where(_VALID, ~c.is_link))


@dataclass(frozen=True, slots=True)
class Session:
    person: str
    looking_since: float | None
    """When an owner's look at everything began, while it lasts."""


def _add(conn: Connection, person: str, expires_at: float, *, is_link: bool) -> str:
    secret = token_hex(32)
    values = {"digest": digest(secret), "person": person, "is_link": is_link, "expires_at": expires_at}
    conn.execute(table.insert(), values)
    return secret


def new_link(conn: Connection, person: str, now: float) -> str:
    """Returns the path that signs them in. It replaces any earlier link of theirs."""
    conn.execute(table.delete().where((c.expires_at <= now) | (c.is_link & (c.person == person))))
    return f"/console/sign-in/{_add(conn, person, now + LINK_SECONDS, is_link=True)}"


def invited(conn: Connection, link: str, now: float) -> str | None:
    person: str | None = conn.scalar(_INVITED, {"digest_": digest(link), "now": now})
    return person


def sign_in(conn: Connection, link: str, now: float) -> str | None:
    """Use the link up, and return the secret of a new session."""
    person = conn.scalar(_USE_LINK, {"digest_": digest(link), "now": now})
    return _add(conn, person, now + SESSION_SECONDS, is_link=False) if person else None


def session(conn: Connection, secret: str, now: float) -> Session | None:
    if rows := _SESSION.rows(conn, {"digest_": digest(secret), "now": now}):
        [(person, since)] = rows
        return Session(person, since if since and now < since + LOOK_SECONDS else None)
    return None


def sign_out(conn: Connection, secret: str) -> None:
    conn.execute(table.delete().where(c.digest == digest(secret)))


def sign_out_everywhere(conn: Connection, person: str) -> None:
    conn.execute(table.delete().where(c.person == person))


def begin_look(conn: Connection, secret: str, person: str, reason: str, now: float) -> None:
    conn.execute(table.update().where(c.digest == digest(secret)), {"looking_since": now})
    audit.record(conn, audit.Entry(now, audit.Kind.LOOKED, person, content={"reason": reason}))


def end_look(conn: Connection, secret: str) -> None:
    conn.execute(table.update().where(c.digest == digest(secret)), {"looking_since": None})


def record_opening(conn: Connection, person: str, conversation: int, since: float, now: float) -> None:
    """Once for each conversation in a look."""
    a, kind = audit.c, audit.Kind.LOOKED
    same = (a.conversation == conversation, a.kind == kind, a.person == person, a.at >= since)
    if not conn.scalar(select(exists().where(*same))):
        audit.record(conn, audit.Entry(now, kind, person, conversation))


def knows(conn: Connection, person: str) -> bool:
    return bool(conn.scalar(select(exists().where(c.person == person))))
