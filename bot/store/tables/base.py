from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Integer

metadata = sa.MetaData()
# SQLite numbers rows by itself only for a key that is spelt INTEGER.
Id = BigInteger().with_variant(Integer, "sqlite")


def column(name: str, kind: Any, *args: Any, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *args, nullable=nullable, **options)


def conversation_column(**options: Any) -> sa.Column[Any]:
    return column("conversation", Id, sa.ForeignKey("conversations.id"), **options)


def only_where(condition: str) -> dict[str, Any]:
    """The options of a partial index."""
    return {"sqlite_where": sa.text(condition)}


@sa.event.listens_for(metadata, "before_create")
def _same_indexes_on_postgresql(_metadata: sa.MetaData, conn: sa.Connection, **_: object) -> None:
    """Not in `only_where`, where naming the dialect would import it into every process."""
    if conn.dialect.name == "postgresql":
        for index in (index for table in metadata.tables.values() for index in table.indexes):
            index.dialect_kwargs["postgresql_where"] = index.dialect_kwargs.get("sqlite_where")
