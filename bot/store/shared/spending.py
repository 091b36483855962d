"""Today's spending, and what the model calls under way may add to it, by payer and replica."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from bot.store.signals import Spent, emit
from bot.store.tables import replicas
from bot.store.tables import spending as table


@dataclass(frozen=True, slots=True)
class Account:
    spent: float = 0
    reserved: float = 0


c = table.c
_NEW = insert(table)
_POST = _NEW.on_conflict_do_update(
    constraint=table.primary_key,
    set_={"spent": c.spent + _NEW.excluded.spent, "reserved": _NEW.excluded.reserved},
)
_OTHERS = c.replica.in_(select(replicas.c.id).where(replicas.c.id != bindparam("replica")))
_SUMS = select(c.payer, func.sum(c.spent), func.coalesce(func.sum(c.reserved).filter(_OTHERS), 0))


def post(conn: Connection, day: int, replica: str, own: Mapping[str, Account]) -> dict[str, Account]:
    """Add what this replica has spent, and set what it reserves.

    Returns what all have spent, and what the others reserve.
    """
    _add(conn, day, replica, own)
    accounts = _read(conn, day, replica, c.payer.in_(own))
    for payer, account in own.items():
        if account.spent:
            emit(conn, Spent(day, payer, accounts[payer].spent))
    return accounts


def open_day(conn: Connection, day: int, known: Mapping[str, float]) -> dict[str, Account]:
    """`known` is what the turns record. It counts if no replica has served that day."""
    if known and not conn.scalar(select(exists().where(c.day == day))):
        _add(conn, day, "", {payer: Account(spent) for payer, spent in known.items()})
    return _read(conn, day, "")


def drop_before(conn: Connection, day: int) -> None:
    conn.execute(table.delete().where(c.day < day))


def _add(conn: Connection, day: int, replica: str, accounts: Mapping[str, Account]) -> None:
    rows = [
        {"day": day, "payer": payer, "replica": replica, "spent": account.spent, "reserved": account.reserved}
        for payer, account in accounts.items()
    ]
    conn.execute(_POST, rows)


def _read(conn: Connection, day: int, replica: str, *conditions: ColumnElement[bool]) -> dict[str, Account]:
    rows = conn.execute(_SUMS.where(c.day == day, *conditions).group_by(c.payer), {"replica": replica})
    return {payer: Account(spent, reserved) for payer, spent, reserved in rows}
