"""A message that was deleted on the platform."""

from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, select

from bot.domain.messages import Note, Said
from bot.store import audit, inbox, log, tables, turns
from bot.store.erasure import parts, remembered

_UNANSWERED = (inbox.State.WAITING, inbox.State.CONTEXT, inbox.State.PARKED)


def redact(conn: Connection, conversation: int, source: int, data_dir: Path, now: float) -> None:
    """`source` is the message's inbox id. No turn of the conversation may be running."""
    sources = _with_retries(conn, conversation, source)
    found = log.made_from(conn, conversation, sources)
    said = {row.seq: row.entry for row in found if isinstance(row.entry, Said)}
    since = found[0].seq if found else _only_in_summaries(conn, conversation, source)
    if since is not None:
        notes = {seq: Note(parts.MESSAGE_GONE, entry.trust) for seq, entry in said.items()}
        parts.rewrite(conn, conversation, notes, since)
        audit.record(conn, audit.Entry(now, audit.Kind.ERASED, "", conversation, content={"why": "deleted"}))

    parts.finish_items(conn, _UNANSWERED, tables.inbox.c.id.in_(sources))
    parts.rewrite_checkpoints(
        conn,
        lambda point: replace(point, asked=tuple(s for s in point.asked if s.source not in sources)),
        tables.turns.c.id.in_(turn.id for turn in turns.unfinished(conn, conversation)),
    )
    parts.blank_failed_posts(conn, conversation)
    titled = parts.opening_item(conn, conversation) == source
    parts.changed(conn, conversation, **({"title": ""} if titled else {}))
    parts.drop_belongings(conn, conversation, list(said.values()), data_dir)
    m = tables.memories.c
    remembered.delete(conn, m.conversation == conversation, m.request.in_(_requests(conn, found)))


def _requests(conn: Connection, found: list[log.Logged]) -> list[str]:
    """Those that these entries asked."""
    asking = [row.turn for row in found if isinstance(row.entry, Said) and not row.entry.overheard]
    return list(conn.scalars(select(tables.turns.c.request).where(tables.turns.c.id.in_(asking))))


def _with_retries(conn: Connection, conversation: int, source: int) -> set[int]:
    """An offer to retry or to go on in a DM repeats the words in a new item. A retry can fail too."""
    t, i = tables.turns.c, tables.inbox.c
    sources, new = set[int](), {source}
    while new:
        sources |= new
        requests = _requests(conn, log.made_from(conn, conversation, new))
        ended = (t.state == turns.State.ENDED, t.conversation == conversation, t.request.in_(requests))
        keys = [
            f"{offer}:{id}" for id in conn.scalars(select(t.id).where(*ended)) for offer in ("retry", "dm")
        ]
        new = set(conn.scalars(select(i.id).where(i.key.in_(keys)))) - sources
    return sources


def _only_in_summaries(conn: Connection, conversation: int, source: int) -> int | None:
    item = inbox.get(conn, source)
    was_logged = item and item.state is inbox.State.DONE and item.kind is not inbox.Kind.COMMAND
    return parts.expired_before(conn, conversation) if was_logged else None
