"""Retention by age. A log entry is as old as the turn that wrote it."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, literal_column, select, union

from bot import folders
from bot.domain.messages import Summary, audience_of, trust_floor
from bot.store import artifacts, audit, conversations, inbox, log, outbox, plugin_values, tables, turns, web
from bot.store.erasure import parts, remembered
from bot.store.log import Logged
from bot.store.memory.entries import REMOVED
from bot.store.signals import Erased, Notice, emit

a, e, t, i = tables.actions.c, tables.events.c, tables.turns.c, tables.inbox.c
_BUSY = union(
    select(t.conversation).where(t.state.in_([turns.State.READY, turns.State.RUNNING, turns.State.HELD])),
    select(i.conversation).where(i.state == inbox.State.WAITING, i.conversation.is_not(None)),
)
_LEAST_COST = 10
"""A conversation takes a dozen statements, however few of its entries go, so it counts as this many."""


def expire(conn: Connection, before: float, data_dir: Path, now: float, most: int) -> bool:
    """Erase up to about `most` rows of each kind that are older than `before`. True if more may be left."""
    entries = _logs(conn, before, data_dir, most)
    steps = (_titles, _unanswered, _posts, _memories, plugin_values.expire, web.expire)
    others = [step(conn, before, most) for step in steps]
    erased = _audit(conn, before, most)
    if entries or erased:
        content = {"why": "retention", "before": before, "log_entries": entries}
        audit.record(conn, audit.Entry(now, audit.Kind.ERASED, "", content=content), erased=erased)
    if entries:
        emit(conn, Notice(REMOVED))
    if erased or any(others):
        emit(conn, Erased(0))
    return entries > 0 or most in (*others, erased)


def _logs(conn: Connection, before: float, data_dir: Path, most: int) -> int:
    oldest = select(e.conversation, e.turn).where(e.conversation.not_in(_BUSY)).order_by(e.turn).limit(most)
    window = oldest.subquery().c
    due = select(window.conversation).where(t.id == window.turn, t.began_at < before).order_by(window.turn)
    done = cost = 0
    for conversation, count in Counter(conn.scalars(due)).items():
        if cost >= most:
            break
        if dropped := _shorten(conn, conversation, before, data_dir, count):
            done, cost = done + dropped, cost + max(dropped, _LEAST_COST)
    return done


def _shorten(conn: Connection, conversation: int, before: float, data_dir: Path, most: int) -> int:
    """Drop the old start of one log, and return how many entries that was."""
    rows = log.rows(conn, conversation, most=most + 2)  # One may be a marker, and one follows the cut.
    old_turns = select(t.id).where(t.id.in_({row.turn for row in rows}), t.began_at < before)
    aged = set(conn.scalars(old_turns))
    old = list(takewhile(lambda row: row.turn in aged, rows[: most + 1]))
    if not (count := sum(not parts.is_marker(row) for row in old)):
        return 0
    ended = {row.turn for row in old}
    conn.execute(tables.actions.delete().where(a.conversation == conversation, a.turn.in_(ended)))
    parts.blank_turns(conn, t.id.in_(ended))
    if len(old) == len(rows):
        folders.release(data_dir, conversation, before)
        parts.clear(conn, conversation, data_dir)
        return count
    _cut(conn, conversation, old, rows[len(old)])
    parts.drop_belongings(conn, conversation, [row.entry for row in old], data_dir)
    artifacts.erase(conn, conversation, data_dir, ended)
    folders.erase(data_dir, conversation, before)
    return count


def _cut(conn: Connection, conversation: int, old: Sequence[Logged], kept: Logged) -> None:
    """What stays was written in view of what goes, so a marker keeps its trust and its audience."""
    known, last = conversations.get(conn, conversation), old[-1].seq
    log.drop_before(conn, conversation, kept.seq)
    seen = [row.entry for row in old if row.seq >= known.era_from]
    marker = Summary(parts.EXPIRED, trust=trust_floor(seen), audience=audience_of(seen), until=last)
    log.append(conn, conversation, kept.turn, last, [marker])
    parts.changed(conn, conversation, context_from=max(known.context_from, last))


def _some(key: ColumnElement[Any], most: int, *which: ColumnElement[bool]) -> ColumnElement[bool]:
    return key.in_(select(key).where(*which).limit(most).correlate(None))


def _titles(conn: Connection, before: float, most: int) -> int:
    c = tables.conversations.c
    old = _some(c.id, most, c.title != literal_column("''"), c.joined_at < before, c.id.not_in(_BUSY))
    return conn.execute(tables.conversations.update().where(old), {"title": ""}).rowcount


def _unanswered(conn: Connection, before: float, most: int) -> int:
    states = (inbox.State.CONTEXT, inbox.State.PARKED)
    return parts.finish_items(conn, states, _some(i.id, most, i.state.in_(states), i.sent_at < before))


def _posts(conn: Connection, before: float, most: int) -> int:
    c = tables.outbox.c
    settled = c.state.in_([outbox.State.SENT, outbox.State.FAILED])
    old = _some(c.id, most, settled, c.created_at < before, c.conversation.not_in(_BUSY))
    return conn.execute(tables.outbox.delete().where(old)).rowcount


def _memories(conn: Connection, before: float, most: int) -> int:
    """Passages have gone with their log entries."""
    c = tables.memories.c
    return remembered.delete(conn, _some(c.id, most, c.seq.is_(None), c.at < before))


def _audit(conn: Connection, before: float, most: int) -> int:
    """Entries about erasure hold nobody's words, and erasing them would only make more of them."""
    c = audit.c
    erasable = (c.content.is_not(None), c.kind != literal_column("'erased'"))  # As its index is written.
    return audit.erase(conn, "content", _some(c.seq, most, *erasable, c.at < before))
