"""For each thread or top level, the time up to which its history has been read."""

from sqlalchemy import Connection, select

from bot.store.tables import cursors as table


def get(conn: Connection, key: str) -> float | None:
    at: float | None = conn.scalar(select(table.c.at).where(table.c.key == key))
    return at


def advance(conn: Connection, key: str, at: float) -> None:
    if get(conn, key) is None:
        conn.execute(table.insert(), {"key": key, "at": at})
    else:
        conn.execute(table.update().where(table.c.key == key, table.c.at < at), {"at": at})
