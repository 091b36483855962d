"""Spending by UTC day. A day that is over is summed once, when it is first asked for."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from bot.store import turns
from bot.store.browsing import TOKENS
from bot.store.tables import spend_days as table

DAY = 24 * 3600
MOST_DAYS = 90
_ALL = ""
"""In place of a payer. Every day that has been summed has such a row."""
c, t = table.c, turns.c


@dataclass(frozen=True, slots=True)
class Sum:
    dollars: float = 0
    turns: int = 0
    tokens: int = 0
    last_turn: int = 0
    """Names are read from the turn, so that no copy of one is kept here."""

    def __add__(self, other: "Sum") -> "Sum":
        last = max(self.last_turn, other.last_turn)
        return Sum(self.dollars + other.dollars, self.turns + other.turns, self.tokens + other.tokens, last)


class Part(NamedTuple):
    payer: str
    day: int
    model: str
    sum: Sum


@dataclass(frozen=True, slots=True)
class Report:
    days: dict[int, Sum]
    payers: dict[str, Sum]
    models: dict[str, Sum]


def unsummed(conn: Connection, days: range) -> list[int]:
    summed = set(conn.scalars(select(c.day).where(c.payer == _ALL, c.day >= days.start)))
    return [day for day in days if day not in summed]


def sum_day(conn: Connection, day: int, today: int) -> list[Part]:
    """Keep the day's sums if they are final, and otherwise return them."""
    if not unsummed(conn, range(day, day + 1)):
        return []
    within = (t.began_at >= day * DAY, t.began_at < (day + 1) * DAY)
    query = select(t.payer, t.model, func.sum(t.dollars), func.count(), func.sum(TOKENS), func.max(t.id))
    rows = conn.execute(query.where(*within).group_by(t.payer, t.model))
    parts = [Part(payer, day, model, _sum(*sums)) for payer, model, *sums in rows]
    going = conn.scalars(select(t.began_at).where(t.state.in_([turns.State.READY, turns.State.RUNNING])))
    if day >= today or day in {began_at // DAY for began_at in going}:
        return parts
    models = _added((part.model, part.sum) for part in parts) or {"": Sum()}
    parts += [Part(_ALL, day, model, total) for model, total in models.items()]
    values = [{"payer": p.payer, "day": day, "model": p.model, **asdict(p.sum)} for p in parts]
    conn.execute(table.insert(), values)
    conn.execute(table.delete().where(c.day <= today - MOST_DAYS))
    return []


def report(conn: Connection, days: range, payer: str | None, recent: Iterable[Part]) -> Report:
    """Of one payer, or of all. `recent` is what `sum_day` returned."""
    still_open = set(unsummed(conn, days))
    parts = [part for part in recent if payer in (None, part.payer) and part.day in still_open]
    sums = (func.sum(c.dollars), func.sum(c.turns), func.sum(c.tokens), func.max(c.last_turn))

    def by(key: str, *which: Any) -> dict[Any, Sum]:
        query = select(c[key], *sums).where(c.day >= days.start, c.turns > 0, *which).group_by(c[key])
        kept = [(value, _sum(*totals)) for value, *totals in conn.execute(query)]
        return _added([*kept, *((getattr(part, key), part.sum) for part in parts)])

    whose = c.payer == (payer or _ALL)
    return Report(by("day", whose), by("payer", whose if payer else c.payer != _ALL), by("model", whose))


def _sum(dollars: float, turns: int, tokens: int, last_turn: int) -> Sum:
    """PostgreSQL sums large integers as decimals."""
    return Sum(dollars, int(turns), int(tokens), last_turn)


def _added(pairs: Iterable[tuple[Any, Sum]]) -> dict[Any, Sum]:
    totals: dict[Any, Sum] = defaultdict(Sum)
    for key, value in pairs:
        totals[key] += value
    return dict(totals)


def names(conn: Connection, turn_ids: Collection[int]) -> dict[int, str]:
    return dict(conn.execute(select(t.id, t.name).where(t.id.in_(turn_ids))).all())


def forget_sums(conn: Connection) -> None:
    """For when turns have been rewritten. The days are summed again as they are asked for."""
    conn.execute(table.delete())
