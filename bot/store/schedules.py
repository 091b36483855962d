from dataclasses import dataclass

from sqlalchemy import Connection, or_, select

from bot.store.tables import schedules as table

c = table.c


@dataclass(frozen=True, slots=True)
class Standing:
    since: float
    """When the schedule got its present timing. No run is owed from before."""
    last_due: float | None


def sync(conn: Connection, timings: dict[str, str], now: float) -> dict[str, Standing]:
    """Make the table match the config. A schedule whose timing has changed starts afresh."""
    known = {}
    for name, timing, since, last_due in conn.execute(select(table)).all():
        if timings.get(name) == timing:
            known[name] = Standing(since, last_due)
        else:
            conn.execute(table.delete().where(c.name == name))
    for name in timings.keys() - known.keys():
        conn.execute(table.insert(), {"name": name, "timing": timings[name], "since": now})
        known[name] = Standing(now, None)
    return known


def claim(conn: Connection, name: str, due: float) -> bool:
    """True once for each due time."""
    unclaimed = table.update().where(c.name == name, or_(c.last_due.is_(None), c.last_due < due))
    return bool(conn.execute(unclaimed, {"last_due": due}).rowcount)
