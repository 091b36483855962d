"""Sessions of the web console, and the sums behind its charts."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, Text

from bot.store.tables.base import Id, column, metadata

console_sessions = sa.Table(
    "console_sessions",
    metadata,
    column("digest", Text, primary_key=True),
    column("person", Text),
    column("is_link", Boolean),
    column("expires_at", Double),
    column("looking_since", Double, nullable=True),
)

spend_days = sa.Table(
    "spend_days",
    metadata,
    column("payer", Text, primary_key=True),
    column("day", Integer, primary_key=True),
    column("model", Text, primary_key=True),
    column("dollars", Double),
    column("turns", Integer),
    column("tokens", BigInteger),
    column("last_turn", Id),
    sqlite_with_rowid=False,
)
