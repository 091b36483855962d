"""What owners set from chat: the pause, and each day's raised limits."""

from sqlalchemy import Connection, select

from bot.store.signals import Switched, emit
from bot.store.tables import switches as table

PAUSED = "paused"


def read(conn: Connection) -> dict[str, int]:
    return {row.key: row.value for row in conn.execute(select(table))}


def put(conn: Connection, key: str, value: int) -> None:
    """Zero is the same as never set."""
    conn.execute(table.delete().where(table.c.key == key))
    if value:
        conn.execute(table.insert(), {"key": key, "value": value})
    emit(conn, Switched(key, value))
