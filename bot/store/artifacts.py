"""Files and links that turns produced. Like the workspace, they are out of sight after a fresh start."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, bindparam, select

from bot import folders
from bot.domain.text import storable
from bot.domain.tools import Artifact
from bot.store import conversations, tables
from bot.store.prepared import Prepared

_table = tables.artifacts
c, _of = _table.c, tables.conversations.c
_CURRENT = select(c.id, c.conversation, c.turn, c.name, c.path, c.url, c.at).where(
    _of.id == c.conversation, _of.era_from == c.era
)
_OF = Prepared(_CURRENT.where(c.conversation == bindparam("id")).order_by(c.id))


@dataclass(frozen=True, slots=True)
class Recorded:
    id: int
    conversation: int
    turn: int
    name: str
    path: str | None
    """Of a copy, relative to the data folder. None for a link, and for a file of which none was kept."""
    url: str | None
    at: float


def record(conn: Connection, conversation: int, turn: int, artifacts: Sequence[Artifact], now: float) -> None:
    """A turn has each name once: its last version."""
    era = conversations.get(conn, conversation).era_from
    for made in artifacts:
        name, url = storable(made.name), made.url and storable(made.url)
        same = {"conversation": conversation, "turn": turn, "name": name, "url": url}
        conn.execute(_table.delete().filter_by(**same))
        conn.execute(_table.insert(), {**same, "era": era, "path": made.path, "at": now})


def of(conn: Connection, conversation: int) -> list[Recorded]:
    """Oldest first."""
    return [Recorded(*row) for row in _OF.rows(conn, {"id": conversation})]


def get(conn: Connection, id: int) -> Recorded | None:
    row = conn.execute(_CURRENT.where(c.id == id)).first()
    return Recorded(*row) if row else None


def erase(conn: Connection, conversation: int, data_dir: Path, turns: Collection[int] | None = None) -> None:
    """With their copies. All of the conversation's, or only those of some turns."""
    which = [c.conversation == conversation, *([] if turns is None else [c.turn.in_(turns)])]
    for path in conn.scalars(select(c.path).where(*which, c.path.is_not(None))):
        folders.unlink(data_dir, path)
    conn.execute(_table.delete().where(*which))
