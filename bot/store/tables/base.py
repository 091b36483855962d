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
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}
