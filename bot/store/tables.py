"""The schema. Times are seconds since the epoch. A change here needs a migration."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, LargeBinary, Text

metadata = sa.MetaData()
# SQLite numbers rows by itself only for a key that is spelt INTEGER.
Id = BigInteger().with_variant(Integer, "sqlite")


def _column(name: str, kind: Any, *args: Any, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *args, nullable=nullable, **options)


def _conversation(**options: Any) -> sa.Column[Any]:
    return _column("conversation", Id, sa.ForeignKey("conversations.id"), **options)


conversations = sa.Table(
    "conversations",
    metadata,
    _column("id", Id, primary_key=True),
    _column("key", Text, unique=True),
    _column("place", Text),
    _column("thread", Text, nullable=True),
    _column("direct", Boolean),
    _column("title", Text),
    _column("starter", Text),
    _column("talker", Text, nullable=True),
    _column("shared", Boolean),
    _column("joined_at", Double),
    _column("active_at", Double),
    _column("context_from", Integer),
    _column("unknown_calls", Text),
    _column("era_from", Integer),
    _column("revision", Integer),
    sa.Index("conversations_by_activity", "active_at"),
    sa.Index("conversations_titled", "joined_at", sqlite_where=sa.text("title != ''")),
)

inbox = sa.Table(
    "inbox",
    metadata,
    _column("id", Id, primary_key=True),
    _column("key", Text, unique=True),
    _conversation(nullable=True),
    _column("kind", Text),
    _column("state", Text),
    _column("person", Text),
    _column("text", Text),
    _column("sent_at", Double),
    _column("source", Text, nullable=True),
    sa.Index("inbox_by_conversation", "state", "conversation"),
    sa.Index("inbox_by_person", "state", "person"),
)

events = sa.Table(
    "events",
    metadata,
    _conversation(primary_key=True),
    _column("seq", Integer, primary_key=True),
    _column("turn", Id),
    _column("body", Text),
    sa.Index("events_by_turn", "turn"),
)

results = sa.Table(
    "results",
    metadata,
    _conversation(primary_key=True),
    _column("call_id", Text, primary_key=True),
    _column("text", Text),
)

turns = sa.Table(
    "turns",
    metadata,
    _column("id", Id, primary_key=True),
    _conversation(),
    _column("request", Text),
    _column("purpose", Text),
    _column("state", Text),
    _column("person", Text),
    _column("name", Text),
    _column("tier", Integer),
    _column("asked_at", Double),
    _column("action", Text, nullable=True),
    _column("tries", Integer),
    _column("stopped_by", Text, nullable=True),
    _column("checkpoint", Text),
    _column("payer", Text),
    _column("began_at", Double),
    _column("dollars", Double),
    _column("input_tokens", Integer),
    _column("output_tokens", Integer),
    _column("cache_read_tokens", Integer),
    _column("cache_write_tokens", Integer),
    sa.Index("turns_by_state", "state", "conversation"),
    sa.Index("turns_by_time", "began_at"),
)

actions = sa.Table(
    "actions",
    metadata,
    _column("id", Text, primary_key=True),
    _conversation(),
    _column("turn", Id, sa.ForeignKey("turns.id")),
    _column("state", Text),
    _column("expires_at", Double),
    _column("remind_at", Double, nullable=True),
    _column("body", Text),
    sa.Index("actions_by_expiry", "state", "expires_at"),
    sa.Index("actions_by_conversation", "conversation"),
)

grants = sa.Table(
    "grants",
    metadata,
    _column("id", Text, primary_key=True),
    _conversation(),
    _column("expires_at", Double),
    _column("body", Text),
)

switches = sa.Table(
    "switches",
    metadata,
    _column("key", Text, primary_key=True),
    _column("value", Integer),
)

outbox = sa.Table(
    "outbox",
    metadata,
    _column("id", Id, primary_key=True),
    _column("key", Text),
    _conversation(),
    _column("recipient", Text),
    _column("label", Text, nullable=True),
    _column("state", Text),
    _column("post", Text, nullable=True),
    _column("revision", Text, nullable=True),
    _column("version", Integer),
    _column("message", Text, nullable=True),
    _column("created_at", Double),
    _column("not_before", Double),
    _column("failure", Text, nullable=True),
    sa.Index("outbox_by_state", "state", "conversation"),
    sa.Index("outbox_by_label", "label"),
)

cursors = sa.Table(
    "cursors",
    metadata,
    _column("key", Text, primary_key=True),
    _column("at", Double),
)

schedules = sa.Table(
    "schedules",
    metadata,
    _column("name", Text, primary_key=True),
    _column("timing", Text),
    _column("since", Double),
    _column("last_due", Double, nullable=True),
)

audit = sa.Table(
    "audit",
    metadata,
    _column("seq", Id, primary_key=True, autoincrement=False),
    _column("at", Double),
    _column("kind", Text),
    _conversation(nullable=True),
    *(_column(name, Text, nullable=True) for name in ("place", "thread", "tool", "action", "call")),
    _column("erased", Integer),
    _column("person", Text, nullable=True),
    _column("person_salt", LargeBinary, nullable=True),
    _column("person_digest", LargeBinary),
    _column("content_salt", LargeBinary, nullable=True),
    _column("content_digest", LargeBinary),
    _column("hash", LargeBinary),
    _column("content", Text, nullable=True),
    sa.Index("audit_by_conversation", "conversation"),
    sa.Index("audit_unerased", "at", sqlite_where=sa.text("content IS NOT NULL AND kind != 'erased'")),
)
