"""Memory. The full-text index over `memories.terms` differs by database, and is in the migration."""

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
