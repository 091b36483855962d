"""Grows a stopped bot's store, by copying rows that the bot itself wrote."""

import time
from contextlib import contextmanager

from sqlalchemy import create_engine, func, select

from bot.domain.people import Thread
from bot.store.files import DATABASE
from bot.store.tables import conversations, cursors, events, inbox, turns

YEAR = 365 * 86400
BATCH = 5000


@contextmanager
def opened(stage):
    engine = create_engine(f"sqlite:///{stage.folder / 'data' / DATABASE}")
    with engine.begin() as conn:
        yield conn
    engine.dispose()


def _thread(stage, spot):
    return Thread(stage.platform.key(spot.place), spot.thread)


def _rows(conn, table, where):
    return [dict(row) for row in conn.execute(select(table).where(where)).mappings()]


def _read(conn, thread):
    (conversation,) = _rows(conn, conversations, conversations.c.key == thread.key)
    owned = {t: _rows(conn, t, t.c.conversation == conversation["id"]) for t in (turns, inbox, events)}
    return conversation, owned


def _copies(owned, conversation, serial, seq):
    """The rows of one more run of the same turns. `serial` keeps their ids apart from all others."""
    base = serial * 10**6
    shared = {"conversation": conversation}
    earlier = {"began_at": time.time() - 86400 - serial % YEAR}  # Or they would use up today's budget.
    return {
        turns: [
            row | shared | earlier | {"id": base + row["id"], "request": f"{serial}{row['request']}"}
            for row in owned[turns]
        ],
        inbox: [
            row | shared | {"id": base + row["id"], "key": f"{row['key']}{serial}"} for row in owned[inbox]
        ],
        events: [
            row | shared | {"turn": base + row["turn"], "seq": seq + row["seq"]} for row in owned[events]
        ],
    }


def _insert(conn, batches):
    for table in (conversations, cursors, turns, inbox, events):
        if rows := [row for batch in batches for row in batch.get(table, ())]:
            conn.execute(table.insert(), rows)


def _next_serial(conn):
    return conn.scalar(select(func.max(turns.c.id))) // 10**6 + 1


def lengthen(conn, stage, spot, total):
    """Put archived turns before a conversation's live context, until it has `total` events."""
    conversation, owned = _read(conn, _thread(stage, spot))
    id, size, serial = conversation["id"], len(owned[events]), _next_serial(conn)
    starts = range(0, total - size, size)
    live_from = starts[-1] + size
    conn.execute(events.update().where(events.c.conversation == id).values(seq=events.c.seq + live_from))
    conn.execute(conversations.update().where(conversations.c.id == id).values(context_from=live_from))
    _insert(conn, [_copies(owned, id, serial + number, seq) for number, seq in enumerate(starts)])


async def multiply(conn, stage, spot, total):
    """Copy a conversation over the past year. Each copy's thread exists on the platform too."""
    template, owned = _read(conn, _thread(stage, spot))
    serial, now, batches = _next_serial(conn), time.time(), []
    for number in range(total):
        at, place = now - YEAR * (1 - number / total), stage.new_spot()
        opener = await stage.platform.say(place.person, place.place, "An earlier question", at=at)
        thread, id = Thread(stage.platform.key(place.place), opener.id), template["id"] + 1 + number
        where = {"id": id, "key": thread.key, "place": thread.place, "thread": thread.id}
        batch = {
            conversations: [template | where | {"joined_at": at, "active_at": at}],
            cursors: [{"key": thread.key, "at": at}],
        }
        batches.append(batch | _copies(owned, id, serial + number, 0))
        if len(batches) == BATCH:
            _insert(conn, batches)
            batches.clear()
    _insert(conn, batches)
