"""Copies every table from SQLite to PostgreSQL, in the caller's transaction."""

from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex

from sqlalchemy import Connection, Table, func, select, text, tuple_
from sqlalchemy.exc import DBAPIError

from bot.domain.errors import SetupError
from bot.store import actions, audit_reading, tables
from bot.store.audit_reading import Broken, Head
from bot.store.postgres import cause
from bot.store.shared import volume

PAGE = 500
TABLES = [table for table in tables.metadata.sorted_tables if table is not tables.receipts]


@dataclass(frozen=True, slots=True)
class Copied:
    rows: int
    cards: int
    head: Head


def copy(old: Connection, new: Connection, data_dir: Path) -> Copied:
    """Raises `SetupError` at the first difference."""
    new.execute(text(f"LOCK TABLE {', '.join(_name(new, table) for table in TABLES)} IN EXCLUSIVE MODE"))
    if any(_count(new, table) for table in TABLES):
        raise _refusal("The database at database_url is in use already. Give an empty one")
    if isinstance(head := audit_reading.verify(old), Broken):
        raise _refusal(f"The audit chain is broken. {head.why} Restore a backup that is whole")
    rows = sum(_copy_table(old, new, table) for table in TABLES)
    waiting = actions.c.state == actions.State.PENDING
    cards = {card.id: card for card in actions.where(old, waiting)}
    if cards != {card.id: card for card in actions.where(new, waiting)} or audit_reading.verify(new) != head:
        raise _refusal("The cards or the audit chain do not read the same on PostgreSQL")
    volume.mark(new, data_dir, f"copy-{token_hex(4)}")
    return Copied(rows, len(cards), head)


def _copy_table(old: Connection, new: Connection, table: Table) -> int:
    key = list(table.primary_key)
    for page in old.execute(select(table).order_by(*key)).partitions(PAGE):
        rows = [row._asdict() for row in page]
        try:
            new.execute(table.insert(), rows)
        except DBAPIError as error:
            raise _refusal(f"PostgreSQL refused a row of the table {table.name}: {cause(error)}") from None
        these = tuple_(*key).in_([tuple(row[column.name] for column in key) for row in rows])
        if set(new.execute(select(table).where(these))) != set(page):
            raise _refusal(f"The table {table.name} does not read the same on PostgreSQL")
    if (count := _count(old, table)) != _count(new, table):
        raise _refusal(f"The table {table.name} has another number of rows on PostgreSQL")
    if (serial := table.autoincrement_column) is not None and (last := _last_id(old, table, serial.name)):
        new.execute(select(func.setval(func.pg_get_serial_sequence(_name(new, table), serial.name), last)))
    return count


def _last_id(old: Connection, table: Table, column: str) -> int | None:
    """A table that promises never to use an id twice remembers those of deleted rows too."""
    last: int | None = old.scalar(
        text("SELECT seq FROM sqlite_sequence WHERE name = :name").bindparams(name=table.name)
        if table.dialect_options["sqlite"]["autoincrement"]
        else select(func.max(table.c[column]))
    )
    return last


def _count(conn: Connection, table: Table) -> int:
    return conn.execute(select(func.count()).select_from(table)).scalar_one()


def _name(conn: Connection, table: Table) -> str:
    return conn.dialect.identifier_preparer.format_table(table)


def _refusal(why: str) -> SetupError:
    return SetupError(f"{why}. Nothing was copied.")
