"""The signals that the tables call for just now. This is the poll behind the notifications."""

from collections.abc import Collection, Iterator

from sqlalchemy import Connection, select

from bot.store import inbox, outbox, turns
from bot.store.shared import leases
from bot.store.signals import PostDue, Signal, StopAsked, UrgentWaiting, WorkWaiting

i, t, o = inbox.c, turns.c, outbox.c
_TURNS = select(t.conversation, t.id, t.stopped_by).where(
    t.state.in_([turns.State.READY, turns.State.RUNNING])
)
_ITEMS = select(i.id, i.conversation, i.state).where(i.state.in_([inbox.State.WAITING, inbox.State.URGENT]))
_LANES = select(o.conversation, o.recipient).where(o.state == outbox.State.DUE).distinct()


def signals(conn: Connection, taken: Collection[str]) -> list[Signal]:
    """Oldest first, without the work whose lease is among those `taken` by others."""
    return list(dict.fromkeys(signal for key, signal in _all(conn) if key not in taken))


def _all(conn: Connection) -> Iterator[tuple[str | None, Signal]]:
    for conversation, turn, stopped_by in conn.execute(_TURNS.order_by(t.id)):
        yield leases.for_turns(conversation), WorkWaiting(conversation)
        if stopped_by is not None:
            yield leases.for_turns(conversation), StopAsked(conversation, turn, stopped_by)
    for item, conversation, state in conn.execute(_ITEMS.order_by(i.id)):
        if state == inbox.State.URGENT:
            yield None, UrgentWaiting(item)
        elif conversation:
            yield leases.for_turns(conversation), WorkWaiting(conversation)
    for row in conn.execute(_LANES):
        yield leases.for_posts(lane := PostDue(*row)), lane
