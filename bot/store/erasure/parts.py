"""The steps that every kind of erasure shares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, select

from bot import folders
from bot.domain.messages import Entry, Note, Reply, Said, Summary, ToolResult, Usage
from bot.store import artifacts, conversations, inbox, log, outbox, tables, turns, web
from bot.store.codec import Json
from bot.store.log import Logged
from bot.store.memory import entries as memories
from bot.store.signals import Erased, emit

MESSAGE_GONE = "A message was deleted here. Do not act on it or repeat it."
SUMMARY_GONE = "A summary was deleted here."
EXPIRED = "Older messages were deleted, because of their age."
_CHECKPOINT = Json[turns.Checkpoint](turns.Checkpoint)


def changed(conn: Connection, conversation: int, **values: object) -> None:
    """Set these values, and have every copy of its log thrown away."""
    revision = conversations.get(conn, conversation).revision + 1
    conversations.update(conn, conversation, revision=revision, **values)
    emit(conn, Erased(conversation))


def clear(conn: Connection, conversation: int, data_dir: Path) -> None:
    """Drop the whole log and every file, and start afresh where the log ended."""
    end = log.end(conn, conversation) or conversations.get(conn, conversation).context_from
    log.erase(conn, conversation)
    changed(conn, conversation, title="", context_from=end, era_from=end)
    web.erase(conn, conversation)
    artifacts.erase(conn, conversation, data_dir)
    folders.erase(data_dir, conversation)


def drop_belongings(conn: Connection, conversation: int, entries: Sequence[Entry], data_dir: Path) -> None:
    """What these entries keep outside the log."""
    log.drop_results_of(conn, conversation, (e.call_id for e in entries if isinstance(e, ToolResult)))
    for entry in entries:
        if isinstance(entry, Said | ToolResult):
            files = entry.files if isinstance(entry, Said) else ()
            for file in (*files, *(image.path for image in entry.images)):
                folders.unlink(data_dir, file)


def rewrite(conn: Connection, conversation: int, erased: Mapping[int, Entry], since: int) -> None:
    """Put these entries in place, and undo what was made from the log's entry `since` or a later one.

    The context goes back to the last summary that stays. What that brings back carries the trust and
    the audience that the lost summaries had, so the context's own stay as they were.
    """
    known = conversations.get(conn, conversation)
    # Nothing passes from one era to the next.
    same_era = since >= known.era_from or any(seq >= known.era_from for seq in erased)
    later = [row for row in log.rows(conn, conversation, since) if same_era or row.seq < known.era_from]
    new, summary_lost = dict(erased), False
    for row in later:
        entry = new.get(row.seq, row.entry)
        if isinstance(entry, Summary) and entry.until > since and not is_marker(row):
            new[row.seq], summary_lost = Note(SUMMARY_GONE, entry.trust), True
        elif isinstance(entry, Reply) and (entry.native or (summary_lost and entry.usage.total)):
            # Hidden reasoning may repeat the words, and a count taken over a lost summary is too low.
            new[row.seq] = replace(entry, native=None, usage=Usage() if summary_lost else entry.usage)
    log.rewrite(conn, conversation, new)
    memories.delete(conn, memories.c.conversation == conversation, memories.c.seq.in_(erased))
    first = known.context_from
    if any(isinstance(row.entry, Summary) and row.seq in new and row.seq >= first for row in later):
        kept = log.last_summary(conn, conversation, known.era_from)
        oldest = log.rows(conn, conversation, most=1)[0].seq
        first = max(known.era_from, oldest, kept.until if kept else 0)
    changed(conn, conversation, context_from=first)


def is_marker(row: Logged) -> bool:
    """Whether it is what retention leaves in place of the start of a log."""
    return isinstance(row.entry, Summary) and row.entry.text == EXPIRED and row.entry.until == row.seq


def expired_before(conn: Connection, conversation: int) -> int | None:
    """If retention has taken messages that summaries may still tell of, the earliest that they can be."""
    era_from = conversations.get(conn, conversation).era_from
    markers = filter(is_marker, log.rows(conn, conversation, most=1))
    return next((era_from if marker.seq >= era_from else 0 for marker in markers), None)


def rewrite_checkpoints(
    conn: Connection, change: Callable[[turns.Checkpoint], turns.Checkpoint], *which: ColumnElement[bool]
) -> None:
    c = tables.turns.c
    for id, stored in conn.execute(select(c.id, c.checkpoint).where(*which)).all():
        if (new := _CHECKPOINT.dump(change(_CHECKPOINT.load(stored)))) != stored:
            conn.execute(tables.turns.update().where(c.id == id), {"checkpoint": new})


def blank_turns(conn: Connection, *which: ColumnElement[bool]) -> None:
    """An ended turn's checkpoint is never read again."""
    ended = tables.turns.update().where(tables.turns.c.state == turns.State.ENDED, *which)
    conn.execute(ended, {"name": "", "stopped_by": None, "checkpoint": _CHECKPOINT.dump(turns.Checkpoint())})


def finish_items(conn: Connection, states: Iterable[inbox.State], *which: ColumnElement[bool]) -> int:
    unfinished = tables.inbox.update().where(tables.inbox.c.state.in_(states), *which)
    return conn.execute(
        unfinished, {"state": inbox.State.DONE, "text": "", "source": None, "bounds": None}
    ).rowcount


def blank_failed_posts(conn: Connection, conversation: int) -> None:
    """They may quote a message, and are never sent as they stand."""
    c = tables.outbox.c
    failed = tables.outbox.update().where(c.state == outbox.State.FAILED, c.conversation == conversation)
    conn.execute(failed, {"post": None, "revision": None})


def opening_item(conn: Connection, conversation: int) -> int | None:
    """The message that the title was made from."""
    c = tables.inbox.c
    ids = select(c.id).where(c.state.in_(inbox.State), c.conversation == conversation)
    return min(conn.scalars(ids), default=None)
