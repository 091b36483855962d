"""Bearer tokens. Only a hash is kept, and a fast one will do, as a token is 256 random bits."""

from dataclasses import asdict, dataclass
from hashlib import sha256
from secrets import token_hex, token_urlsafe

from sqlalchemy import Connection, bindparam, select

from bot.store.prepared import Prepared
from bot.store.tables import api_tokens as table

PREFIX = "thd_"
USE_SECONDS = 60
"""How exactly the last use is kept, so that most requests write nothing."""


@dataclass(frozen=True, slots=True)
class Token:
    id: str
    person: str
    name: str
    created_at: float
    expires_at: float | None
    used_at: float | None = None


c = table.c
_ALL = select(c.id, c.person, c.name, c.created_at, c.expires_at, c.used_at)
_BY_DIGEST = Prepared(_ALL.where(c.digest == bindparam("digest_")))


def digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def create(
    conn: Connection, person: str, name: str, now: float, expires_at: float | None = None
) -> tuple[Token, str]:
    """Also returns the secret, which nothing can show again."""
    token, secret = Token(token_hex(4), person, name, now, expires_at), PREFIX + token_urlsafe(32)
    conn.execute(table.insert(), asdict(token) | {"digest": digest(secret)})
    return token, secret


def use(conn: Connection, secret: str, now: float) -> str | None:
    """Whose it is, while it is valid."""
    rows = _BY_DIGEST.rows(conn, {"digest_": digest(secret)})
    token = Token(*rows[0]) if rows else None
    if not token or (token.expires_at is not None and token.expires_at <= now):
        return None
    if now - (token.used_at or 0) > USE_SECONDS:
        conn.execute(table.update().where(c.id == token.id), {"used_at": now})
    return token.person


def listed(conn: Connection) -> list[Token]:
    return [Token(*row) for row in conn.execute(_ALL.order_by(c.created_at))]


def revoke(conn: Connection, id: str) -> bool:
    return bool(conn.execute(table.delete().where(c.id == id)).rowcount)
