"""Memory."""

import sqlalchemy as sa
from sqlalchemy import Double, Integer, Text

from bot.store.tables.base import Id, column, conversation_column, metadata, only_where

memories = sa.Table(
    "memories",
    metadata,
    column("id", Id, primary_key=True),
    column("scope", Text),
    column("text", Text),
    column("terms", Text),
    column("author", Text),
    column("name", Text),
    column("trust", Integer),
    column("audience", Integer),
    column("at", Double),
    conversation_column(nullable=True),
    column("request", Text, nullable=True),
    # Set for a passage of a past conversation, which lasts no longer than its log entry.
    column("seq", Integer, nullable=True),
    sa.ForeignKeyConstraint(
        ["conversation", "seq"], ["events.conversation", "events.seq"], ondelete="CASCADE"
    ),
    sa.Index("memories_by_scope", "scope", "id", **only_where("seq IS NULL")),
    sa.Index("memories_by_age", "at", **only_where("seq IS NULL")),
    sa.Index("memories_by_source", "conversation", "seq"),
    sqlite_autoincrement=True,  # Buttons and transcripts name an entry by its number.
)

_ADD = "INSERT INTO memory_index (rowid, terms) VALUES (new.id, new.terms);"
_DROP = "INSERT INTO memory_index (memory_index, rowid, terms) VALUES ('delete', old.id, old.terms);"
_FULL_TEXT = {
    "postgresql": (
        "CREATE INDEX memory_index ON memories USING gin "
        "(array_to_tsvector(string_to_array(terms, ' ') || (id / 1024)::text)) WITH (fastupdate = off)",
    ),
    "sqlite": (
        "CREATE VIRTUAL TABLE memory_index USING fts5"
        "(terms, content=memories, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)",
        f"CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN {_ADD} END",
        f"CREATE TRIGGER memory_dropped AFTER DELETE ON memories BEGIN {_DROP} END",
        f"CREATE TRIGGER memory_moved AFTER UPDATE OF terms ON memories BEGIN {_DROP} {_ADD} END",
    ),
}


@sa.event.listens_for(memories, "after_create")
def _index_terms(_table: sa.Table, conn: sa.Connection, **_: object) -> None:
    for statement in _FULL_TEXT[conn.dialect.name]:
        conn.execute(sa.text(statement))


memory_cursors = sa.Table(
    "memory_cursors",
    metadata,
    conversation_column(primary_key=True),
    column("seq", Integer),
    column("trust", Integer),
    column("audience", Integer),
)

memory_quotes = sa.Table(
    "memory_quotes",
    metadata,
    conversation_column(primary_key=True),
    column("number", Id, primary_key=True),
    column("memory", Id, sa.ForeignKey("memories.id", ondelete="SET NULL"), nullable=True),
    sa.Index("memory_quotes_by_memory", "memory"),
)
