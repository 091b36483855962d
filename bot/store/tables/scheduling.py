import sqlalchemy as sa
from sqlalchemy import Double, Text

from bot.store.tables.base import column, metadata

schedules = sa.Table(
    "schedules",
    metadata,
    column("name", Text, primary_key=True),
    column("timing", Text),
    column("since", Double),
    column("last_due", Double, nullable=True),
)
