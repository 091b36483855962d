"""Statements that every turn runs.

Core's work round one execution costs several times SQLite's own. So on SQLite these are compiled once, and
given straight to the driver. On PostgreSQL the round trip outweighs that, and Core runs them as usual.
"""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any, cast

from sqlalchemy import Connection, Select, UpdateBase
from sqlalchemy.dialects import sqlite

DRIVER = "sqlite3"
"""The key in `Connection.info` of the driver's connection, if it is SQLite's."""
_DIALECT = sqlite.dialect(paramstyle="named")

Values = Mapping[str, Any]


class Prepared:
    """Values pass unconverted both ways, so a Boolean may come back as 0 or 1. `IN` cannot take a list."""

    def __init__(self, statement: Select[*tuple[Any, ...]] | UpdateBase) -> None:
        self._statement = statement
        self._compiled: dict[tuple[str, ...], tuple[str, dict[str, Any]]] = {}

    def rows(self, conn: Connection, values: Values) -> Sequence[Sequence[Any]]:
        return (self._direct(conn, values) or conn.execute(self._statement, values)).fetchall()

    def run(self, conn: Connection, values: Values) -> int:
        """Returns how many rows it changed."""
        return (self._direct(conn, values) or conn.execute(self._statement, values)).rowcount

    def insert(self, conn: Connection, values: Values) -> int:
        """Returns the new row's id."""
        if cursor := self._direct(conn, values):
            return cast(int, cursor.lastrowid)
        return cast(Sequence[int], conn.execute(self._statement, values).inserted_primary_key)[0]

    def run_many(self, conn: Connection, rows: Sequence[Values]) -> None:
        if DRIVER in conn.info:
            for values in rows:
                self._direct(conn, values)
        elif rows:
            conn.execute(self._statement, rows)

    def _direct(self, conn: Connection, values: Values) -> sqlite3.Cursor | None:
        driver: sqlite3.Connection | None = conn.info.get(DRIVER)
        if driver is None:
            return None
        if (names := tuple(values)) not in self._compiled:  # They choose the columns that are written.
            compiled = self._statement.compile(dialect=_DIALECT, column_keys=list(names))
            given = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}
            self._compiled[names] = compiled.string, given
        text, constants = self._compiled[names]
        return driver.execute(text, {**constants, **values})
