"""Tokens, and what the HTTP channel keeps in place of a platform."""

import sqlalchemy as sa
from sqlalchemy import Double, Integer, Text

from bot.store.tables.base import Id, column, conversation_column, metadata

api_tokens = sa.Table(
    "api_tokens",
    metadata,
    column("id", Text, primary_key=True),
    column("person", Text),
    column("name", Text),
    column("created_at", Double),
    column("expires_at", Double, nullable=True),
    column("used_at", Double, nullable=True),
    column("digest", Text, unique=True),
)

api_places = sa.Table(
    "api_places",
    metadata,
    column("person", Text, primary_key=True),
    column("place", Text, unique=True),
)

api_posts = sa.Table(
    "api_posts",
    metadata,
    column("id", Id, primary_key=True),
    conversation_column(),
    column("key", Text),
    column("at", Double),
    column("turn", Id),
    column("seq", Integer, nullable=True),
    column("post", Text, nullable=True),
    sa.Index("api_posts_by_conversation", "conversation", "id"),
    sa.Index("api_posts_by_time", "at"),
    sqlite_autoincrement=True,  # A reader resumes from an id, so none may be used again after an erasure.
)

api_answers = sa.Table(
    "api_answers",
    metadata,
    conversation_column(primary_key=True),
    column("turn", Id, primary_key=True),
    column("at", Double),
    column("text", Text),
    column("call", Text, nullable=True),
    sa.Index("api_answers_by_time", "at"),
)

api_receipts = sa.Table(
    "api_receipts",
    metadata,
    column("caller", Text, primary_key=True),
    column("key", Text, primary_key=True),
    column("at", Double),
    column("digest", Text),
    column("result", Text),
    sa.Index("api_receipts_by_time", "at"),
)
