import sqlalchemy as sa
from sqlalchemy import Double, Integer, Text

from bot.store.tables.base import Id, column, conversation_column, metadata

schedules = sa.Table(
    "schedules",
    metadata,
    column("id", Text, primary_key=True),
    column("person", Text),
    column("wake_at", Double, nullable=True),
    column("spent_at", Double, nullable=True),
    column("version", Integer),
    column("body", Text),
    sa.Index("schedules_by_time", "wake_at"),
    sa.Index("schedules_by_person", "person"),
)

schedule_runs = sa.Table(
    "schedule_runs",
    metadata,
    column("id", Id, primary_key=True),
    column("schedule", Text),
    column("edits", Integer),
    column("started_by", Text),
    column("at", Double),
    conversation_column(nullable=True),
    column("outcome", Text, nullable=True),
    column("turn", Id, nullable=True),
    sa.Index("schedule_runs_by_schedule", "schedule", "id"),
)

time_zones = sa.Table("time_zones", metadata, column("person", Text, primary_key=True), column("zone", Text))
