"""What replicas share about each other. On SQLite these tables stay empty."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Double, Text

from bot.store.tables.base import Id, column, metadata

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
    column("replica", Text, sa.ForeignKey("replicas.id", ondelete="CASCADE")),
)

receipts = sa.Table(
    "receipts",
    metadata,
    column("session", Text, primary_key=True),
    column("batch", BigInteger),
    column("at", Double),
)
