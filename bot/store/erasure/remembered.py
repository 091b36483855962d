"""Memories, and the copies of them that were recalled into conversations."""

import re
from collections import defaultdict
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, exists, select

from bot.domain.memory import label
from bot.domain.messages import Entry, Note, ToolResult
from bot.store import log, tables, turns
from bot.store.erasure import parts
from bot.store.memory import entries
from bot.store.signals import Erased, Notice, emit

GONE = "(A memory was deleted here. Do not act on it or repeat it.)"
q, t = tables.memory_quotes.c, tables.turns.c


def delete(conn: Connection, *which: ColumnElement[bool]) -> int:
    """Copies go too: at once, or in a conversation that is at work, when the engine next tidies."""
    if deleted := entries.delete(conn, *which):
        emit(conn, Erased(0))
    if tidy(conn):
        emit(conn, Notice(entries.REMOVED))
    return deleted


def tidy(conn: Connection) -> bool:
    """Blank the copies of what is gone. True if a turn is in the way of some."""
    at_work = t.state.in_([turns.State.READY, turns.State.RUNNING])
    busy = exists().where(at_work, t.conversation == q.conversation)
    gone: dict[int, list[int]] = defaultdict(list)
    rows = conn.execute(select(q.conversation, q.number, busy).where(q.memory.is_(None))).all()
    for conversation, number, waits in rows:
        if not waits:
            gone[conversation].append(number)
    for conversation, numbers in gone.items():
        _blank(conn, conversation, numbers)
        conn.execute(tables.memory_quotes.delete().where(q.conversation == conversation, q.memory.is_(None)))
    return any(waits for *_, waits in rows)


def _blank(conn: Connection, conversation: int, numbers: list[int]) -> None:
    line = re.compile(f"^(?:{'|'.join(re.escape(label(n)) for n in numbers)}).*", re.MULTILINE)
    new: dict[int, Entry] = {
        row.seq: replace(row.entry, text=line.sub(GONE, row.entry.text))
        for row in log.rows(conn, conversation)
        if isinstance(row.entry, Note | ToolResult) and line.search(row.entry.text)
    }
    if new:
        parts.rewrite(conn, conversation, new, min(new))
