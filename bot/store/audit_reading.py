"""Reading the audit trail: filtering it, checking its chain, and counting its cards."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, or_, select

from bot.domain.tools import ASK_USER
from bot.store.audit import FACTS, GENESIS, Kind, c, digest, link

PAGE = 1000
ENDINGS = (Kind.APPROVED, Kind.DENIED, Kind.EXPIRED, Kind.WITHDRAWN, Kind.EDITED)
"""An edit ends a card, and opens another."""
FIELDS = (
    *("seq", "at", "kind", "person", "place", "thread", "conversation"),
    *("tool", "action", "call", "content", "hash"),
)


@dataclass(frozen=True, slots=True)
class Filter:
    """An entry must match every field that is given, by any of its values."""

    person: Sequence[str] = ()
    tool: Sequence[str] = ()
    """With `*` for any run of characters."""
    kind: Sequence[Kind] = ()
    place: Sequence[str] = ()
    conversation: Sequence[int] = ()
    action: Sequence[str] = ()
    since: float | None = None
    until: float | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        exact = ("person", "kind", "place", "conversation", "action")
        found: list[ColumnElement[bool]] = [c[n].in_(values) for n in exact if (values := getattr(self, n))]
        if self.tool:
            escapes = str.maketrans({"*": "%", "%": "/%", "_": "/_", "/": "//"})
            found.append(or_(*(c.tool.like(tool.translate(escapes), escape="/") for tool in self.tool)))
        if self.since is not None:
            found.append(c.at >= self.since)
        if self.until is not None:
            found.append(c.at < self.until)
        return found


def page(conn: Connection, wanted: Filter, after: int) -> Sequence[Row[Any]]:
    """Rows of `FIELDS`, in order."""
    query = select(*(c[name] for name in FIELDS)).where(c.seq > after, *wanted.conditions())
    return conn.execute(query.order_by(c.seq).limit(PAGE)).all()


@dataclass(frozen=True, slots=True)
class Head:
    seq: int
    hash: bytes

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash.hex()}"


@dataclass(frozen=True, slots=True)
class Broken:
    why: str


class _Part(NamedTuple):
    """An entry's person or content. Erasing it leaves only the digest, which is what the chain holds."""

    value: str | None
    salt: bytes
    digest: bytes

    def matches(self) -> bool:
        return self.salt is None if self.value is None else digest(self.salt, self.value) == self.digest


def verify(conn: Connection, noted: Head | None = None) -> Head | Broken:
    """Without a head that was noted earlier, a chain that was cut short or written anew looks whole."""
    seq, previous, unexplained = 0, GENESIS, 0
    for row in _chain(conn):
        seq += 1
        facts, person, content, stored = row[:-7], _Part(*row[-7:-4]), _Part(*row[-4:-1]), row[-1]
        if row.seq != seq:
            return Broken(f"Entry {seq} is missing.")
        try:
            previous = link(previous, facts, person.digest, content.digest)
            whole = previous == stored and person.matches() and content.matches()
        except (TypeError, AttributeError):  # SQLite lets a column hold a value of any type.
            whole = False
        if not whole:
            return Broken(f"Entry {seq} was changed or moved.")
        if noted and noted.seq == seq and noted.hash != previous:
            return Broken(f"Entry {seq} is not the one that was noted: the chain was written anew.")
        unexplained += (person.value is None) + (content.value is None) - row.erased
    if noted and noted.seq > seq:
        return Broken(f"The chain ends at entry {seq}, and it had {noted.seq}.")
    if unexplained:
        return Broken(f"The erased values differ by {abs(unexplained)} from the erasures that it records.")
    return Head(seq, previous)


def _chain(conn: Connection) -> Iterator[Row[*tuple[Any, ...]]]:
    """A page at a time, because asyncpg holds a whole result in memory."""
    parts = (c[part + suffix] for part in ("person", "content") for suffix in ("", "_salt", "_digest"))
    query = select(*(c[name] for name in FACTS), *parts, c.hash).order_by(c.seq).limit(PAGE)
    rows = conn.execute(query).all()
    while rows:
        yield from rows
        rows = conn.execute(query.where(c.seq > rows[-1].seq)).all()


@dataclass(slots=True)
class Cards:
    """How a number of cards ended."""

    total: int = 0
    ended: Counter[Kind] = field(default_factory=Counter)


def cards(conn: Connection, wanted: Filter) -> tuple[dict[str | None, Cards], dict[str | None, Cards]]:
    """By requester and by tool. A card counts once for each that is on it, however many calls it holds."""
    ended = {
        action: Kind(kind)
        for action, kind in conn.execute(select(c.action, c.kind).where(c.kind.in_(ENDINGS)))
    }
    held = (c.kind == Kind.HELD, c.tool != ASK_USER, *wanted.conditions())

    def count(by: ColumnElement[Any]) -> dict[str | None, Cards]:
        counts: dict[str | None, Cards] = defaultdict(Cards)
        for key, action in conn.execute(select(by, c.action).where(*held).distinct()):
            counts[key].total += 1
            if action in ended:
                counts[key].ended[ended[action]] += 1
        return counts

    return count(c.person), count(c.tool)
