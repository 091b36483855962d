"""A conversation's ordered log, and the tool results that were too long to go in it whole."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, cast

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from bot.domain.messages import Entry, Summary
from bot.store.codec import Json
from bot.store.prepared import Prepared
from bot.store.tables import events, results

_ALL = 2**31 - 1
_ENTRY = Json[Entry](Annotated[Entry, Field(discriminator="kind")])
_LOGGED = select(events.c.seq, events.c.turn, events.c.body).where(
    events.c.conversation == bindparam("conversation")
)
_FROM = _LOGGED.where(events.c.seq >= bindparam("seq"))
_READ = Prepared(_FROM.with_only_columns(events.c.body).order_by(events.c.seq))
_ROWS = Prepared(_FROM.order_by(events.c.seq).limit(bindparam("most")))
_HOLDING = Prepared(_LOGGED.where(events.c.body.contains(bindparam("text"))))
_LAST_SUMMARY = Prepared(
    _FROM.where(events.c.body.endswith('"kind":"summary"}')).order_by(events.c.seq.desc()).limit(1)
)
_APPEND = Prepared(events.insert())
_END = Prepared(select(func.max(events.c.seq) + 1).where(events.c.conversation == bindparam("conversation")))


@dataclass(frozen=True, slots=True)
class Logged:
    seq: int
    turn: int
    entry: Entry


def read(conn: Connection, conversation: int, seq: int) -> list[Entry]:
    return [_ENTRY.load(body) for (body,) in _READ.rows(conn, {"conversation": conversation, "seq": seq})]


def append(conn: Connection, conversation: int, turn: int, seq: int, entries: Sequence[Entry]) -> None:
    """`seq` is where the writer believes that the log ends. If it is wrong, the primary key objects."""
    rows = [
        {"conversation": conversation, "seq": position, "turn": turn, "body": _ENTRY.dump(entry)}
        for position, entry in enumerate(entries, seq)
    ]
    _APPEND.run_many(conn, rows)


def end(conn: Connection, conversation: int) -> int | None:
    return cast(int | None, _END.rows(conn, {"conversation": conversation})[0][0])


def rows(conn: Connection, conversation: int, seq: int = 0, most: int | None = None) -> list[Logged]:
    values = {"conversation": conversation, "seq": seq, "most": _ALL if most is None else most}
    return _logged(_ROWS.rows(conn, values))


def made_from(conn: Connection, conversation: int, sources: Iterable[int]) -> list[Logged]:
    """The entries that are one of these messages, or hold it as an open request."""
    found = {
        row[0]: row
        for source in sources
        for row in _HOLDING.rows(conn, {"conversation": conversation, "text": f'"source":{source},'})
    }
    return _logged(found[seq] for seq in sorted(found))


def naming(person: str) -> ColumnElement[bool]:
    return events.c.body.contains(f'"person":"{person}"', autoescape=True)


def last_summary(conn: Connection, conversation: int, seq: int) -> Summary | None:
    """The latest, if it is not before `seq`."""
    found = _logged(_LAST_SUMMARY.rows(conn, {"conversation": conversation, "seq": seq}))
    return next((row.entry for row in found if isinstance(row.entry, Summary)), None)


def _logged(rows: Iterable[Sequence[Any]]) -> list[Logged]:
    return [Logged(seq, turn, _ENTRY.load(body)) for seq, turn, body in rows]


def rewrite(conn: Connection, conversation: int, entries: Mapping[int, Entry]) -> None:
    """By position. The caller raises the conversation's revision."""
    update = events.update().where(events.c.conversation == conversation, events.c.seq == bindparam("seq_"))
    if entries:
        conn.execute(update, [{"seq_": seq, "body": _ENTRY.dump(entry)} for seq, entry in entries.items()])


def drop_before(conn: Connection, conversation: int, seq: int) -> None:
    conn.execute(events.delete().where(events.c.conversation == conversation, events.c.seq < seq))


def drop_results_of(conn: Connection, conversation: int, call_ids: Iterable[str]) -> None:
    delete = results.delete().where(
        results.c.conversation == conversation, results.c.call_id == bindparam("id_")
    )
    if ids := [{"id_": id} for id in call_ids]:
        conn.execute(delete, ids)


def keep_result(conn: Connection, conversation: int, call_id: str, text: str) -> None:
    conn.execute(results.delete().where(results.c.conversation == conversation, results.c.call_id == call_id))
    conn.execute(results.insert(), {"conversation": conversation, "call_id": call_id, "text": text})


def drop_all_results(conn: Connection, conversation: int) -> None:
    conn.execute(results.delete().where(results.c.conversation == conversation))


def read_result(
    conn: Connection, conversation: int, call_id: str, offset: int, length: int
) -> tuple[str, int] | None:
    """A part of a kept result, and its whole length."""
    query = select(func.substr(results.c.text, offset + 1, length), func.length(results.c.text)).where(
        results.c.conversation == conversation, results.c.call_id == call_id
    )
    row = conn.execute(query).first()
    return (row[0], row[1]) if row else None


def erase(conn: Connection, conversation: int) -> None:
    for table in (events, results):
        conn.execute(table.delete().where(table.c.conversation == conversation))
