"""Past conversations, cut into passages. They are indexed when someone searches, so no turn pays for it."""

import textwrap
from collections.abc import Iterator

from sqlalchemy import Connection, exists, false, func, select

from bot.domain import memory as scopes
from bot.domain.memory import Memory
from bot.domain.messages import Entry, Reply, Said, audience_of, trust_floor
from bot.domain.people import Tier, Trust
from bot.store import conversations, log, tables
from bot.store.memory import entries

_ENTRIES_AT_ONCE = 50
_PASSAGE = 600
_LONGEST = 12_000
"""Characters of one message."""
c, e, cursor = tables.conversations.c, tables.events.c, tables.memory_cursors.c


def behind(conn: Connection, place: str, person: str | None) -> list[int]:
    """Those of the place and of the person's DMs that have entries to index, the latest first."""
    own = c.direct & (c.talker == person) if person else false()
    unread = exists().where(e.conversation == c.id, e.seq >= func.coalesce(cursor.seq, 0))
    query = select(c.id).outerjoin_from(tables.conversations, tables.memory_cursors)
    query = query.where(own | (~c.direct & (c.place == place)), unread).order_by(c.active_at.desc())
    return list(conn.scalars(query))


def catch_up(conn: Connection, id: int) -> bool:
    """Index a conversation's next entries. True if more may be left."""
    known = conversations.get(conn, id)
    scope = scopes.of_person(known.talker or "") if known.direct else scopes.of_place(known.place)
    standing = conn.execute(
        select(cursor.seq, cursor.trust, cursor.audience).where(cursor.conversation == id)
    )
    seq, floor, audience = standing.first() or (0, Trust.OWNER, Tier.GUEST)
    if not (rows := log.rows(conn, id, seq, _ENTRIES_AT_ONCE)):
        return False
    t = tables.turns.c
    began = dict(conn.execute(select(t.id, t.began_at).where(t.id.in_({r.turn for r in rows}))).all())
    new = []
    for row in rows:
        if row.seq == known.era_from:
            floor, audience = Trust.OWNER, Tier.GUEST
        # What is said may repeat anything before it.
        floor, audience = min(floor, trust_floor([row.entry])), max(audience, audience_of([row.entry]))
        for passage in _passages(row.entry, scopes.past(scope), floor, audience, began[row.turn]):
            new.append(entries.values(passage) | {"conversation": id, "seq": row.seq})
    if new:
        conn.execute(tables.memories.insert(), new)
    conn.execute(tables.memory_cursors.delete().where(cursor.conversation == id))
    reached = {"conversation": id, "seq": rows[-1].seq + 1, "trust": floor, "audience": audience}
    conn.execute(tables.memory_cursors.insert(), reached)
    return len(rows) == _ENTRIES_AT_ONCE


def _passages(entry: Entry, scope: str, floor: Trust, audience: Tier, at: float) -> Iterator[Memory]:
    """Only what stood in the chat."""
    match entry:
        case Said(speaker=who):
            author, name, trust, at = who.person, who.name, entry.trust, entry.at
        case Reply(calls=()):
            author, name, trust = "", "", floor
        case _:
            return
    for text in textwrap.wrap(" ".join(entry.text[:_LONGEST].split()), _PASSAGE):
        yield Memory(scope, text, author, name, trust, audience, at)
