"""The audit trail: a hash chain that still verifies after what people said, and who they were, is erased.

An entry's hash covers salted digests of its person and its content, not the two themselves. Erasing one
drops its salt too, so that the digest which stays cannot be matched against guesses.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from hashlib import sha256
from secrets import token_bytes
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, bindparam, select

from bot.store.prepared import Prepared
from bot.store.tables import audit as table
from bot.store.tables import conversations


class Kind(StrEnum):
    REFUSED = auto()
    HELD = auto()
    VOTED = auto()
    APPROVED = auto()
    DENIED = auto()
    EDITED = auto()
    WITHDRAWN = auto()
    EXPIRED = auto()
    STARTED = auto()
    DONE = auto()
    FAILED = auto()
    NOT_RUN = auto()
    UNKNOWN = auto()
    GRANTED = auto()
    REVOKED = auto()
    PAUSED = auto()
    RESUMED = auto()
    LIMIT_RAISED = auto()
    RELOADED = auto()
    FORGOTTEN = auto()
    ERASED = auto()
    MEMORY = auto()
    LOOKED = auto()


@dataclass(frozen=True, slots=True)
class Entry:
    """Only `person` and `content` can be erased, so nobody's words belong in the other fields."""

    at: float
    kind: Kind
    person: str
    """Who did it. Empty for the engine."""
    conversation: int | None = None
    tool: str | None = None
    """A name from the catalog. One that the model made up goes in `content`."""
    action: str | None = None
    """The card, which the calls of a batch share."""
    call: str | None = None
    content: Mapping[str, Any] = field(default_factory=dict)
    """JSON, with secrets masked already."""


c = table.c
FACTS = ("seq", "at", "kind", "conversation", "place", "thread", "tool", "action", "call", "erased")
"""The columns that are hashed as they stand."""
GENESIS = bytes(32)
_SALT_BYTES = 16
_LATEST = select(table).order_by(c.seq.desc()).limit(1)
_WHERE = select(conversations).where(conversations.c.id == bindparam("conversation_"))
_CONTEXT = Prepared(
    select(
        *(_LATEST.with_only_columns(column).scalar_subquery() for column in (c.seq, c.hash)),
        *(_WHERE.with_only_columns(conversations.c[name]).scalar_subquery() for name in ("place", "thread")),
    )
)
_INSERT = Prepared(table.insert())
_DECODER = json.JSONDecoder(parse_constant=str)


def digest(salt: bytes, value: str) -> bytes:
    return sha256(salt + value.encode()).digest()


def link(previous: bytes, facts: tuple[object, ...], person_digest: bytes, content_digest: bytes) -> bytes:
    return sha256(previous + person_digest + content_digest + json.dumps(facts).encode()).digest()


def record(conn: Connection, entry: Entry, *, erased: int = 0) -> None:
    """`erased` is how many values of earlier entries were erased with it."""
    [(last, previous, place, thread)] = _CONTEXT.rows(conn, {"conversation_": entry.conversation})
    where, what = (entry.conversation, place, thread), (entry.tool, entry.action, entry.call)
    facts = ((last or 0) + 1, float(entry.at), entry.kind, *where, *what, erased)
    row: dict[str, Any] = dict(zip(FACTS, facts, strict=True))
    for part, value in (("person", entry.person), ("content", _dump(entry.content))):
        salt = token_bytes(_SALT_BYTES)
        row |= {part: value, f"{part}_salt": salt, f"{part}_digest": digest(salt, value)}
    row["hash"] = link(previous or GENESIS, facts, row["person_digest"], row["content_digest"])
    _INSERT.run(conn, row)


def _dump(content: Mapping[str, Any]) -> str:
    """A lone surrogate, which no database takes, becomes its JSON escape."""
    return json.dumps(dict(content), ensure_ascii=False).encode(errors="backslashreplace").decode()


def load(content: str) -> dict[str, Any]:
    """NaN and Infinity come back as text, since other readers of JSON refuse them."""
    return cast(dict[str, Any], _DECODER.decode(content))


def erase(conn: Connection, part: str, *conditions: ColumnElement[bool]) -> int:
    """Erase the "person" or the "content" of some entries. The count must go to `record`."""
    erasable = table.update().where(c[part].is_not(None), *conditions)
    return conn.execute(erasable.values({part: None, f"{part}_salt": None})).rowcount
