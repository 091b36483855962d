"""Files and links that turns produced."""

import sqlalchemy as sa
from sqlalchemy import Double, Text

from bot.store.tables.base import Id, column, conversation_column, metadata

artifacts = sa.Table(
    "artifacts",
    metadata,
    column("id", Id, primary_key=True),
    conversation_column(),
    column("era", Id),
    column("turn", Id),
    column("name", Text),
    column("path", Text, nullable=True),
    column("url", Text, nullable=True),
    column("at", Double),
    sa.Index("artifacts_of_turn", "conversation", "turn"),
    sqlite_autoincrement=True,
)
