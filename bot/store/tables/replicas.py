"""What replicas share about each other. On SQLite these tables stay empty.

`seen_at` and `at` are by the database's clock.
"""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, Text

from bot.store.tables.base import Id, column, conversation_column, metadata

replicas = sa.Table(
    "replicas",
    metadata,
    column("id", Text, primary_key=True),
    column("seen_at", Double),
)

leases = sa.Table(
    "leases",
    metadata,
    column("epoch", Id, primary_key=True),
    column("key", Text, unique=True),
    column("replica", Text, sa.ForeignKey("replicas.id", ondelete="SET NULL"), nullable=True),
)

receipts = sa.Table(
    "receipts",
    metadata,
    column("session", Text, primary_key=True),
    column("batch", BigInteger),
    column("at", Double),
)

contested_posts = sa.Table(
    "contested_posts",
    metadata,
    column("id", Id, primary_key=True),
    column("key", Text),
    conversation_column(),
    column("message", Text),
    column("late", Boolean),
    column("at", Double),
)

spending = sa.Table(
    "spending",
    metadata,
    column("day", Integer, primary_key=True),
    column("payer", Text, primary_key=True),
    column("replica", Text, primary_key=True),
    column("spent", Double),
    column("reserved", Double),
)

volume = sa.Table(
    "volume",
    metadata,
    column("mark", Text, primary_key=True),
)
