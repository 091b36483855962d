"""What plugins keep."""

import sqlalchemy as sa
from sqlalchemy import Double, Integer, Text

from bot.store.tables.base import column, conversation_column, metadata

plugin_values = sa.Table(
    "plugin_values",
    metadata,
    column("plugin", Text, primary_key=True),
    column("scope", Text, primary_key=True),
    column("key", Text, primary_key=True),
    column("value", Text),
    # The rest is about the last write.
    conversation_column(),
    column("person", Text),
    column("trust", Integer),
    column("audience", Integer),
    column("written_at", Double),
    sa.Index("plugin_values_by_conversation", "conversation"),
    sa.Index("plugin_values_by_age", "written_at"),
)
