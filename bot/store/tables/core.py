"""The tables on the way of a message."""

import sqlalchemy as sa
from sqlalchemy import Boolean, Double, Integer, LargeBinary, Text

from bot.store.tables.base import Id, column, conversation_column, metadata, only_where

conversations = sa.Table(
    "conversations",
    metadata,
    column("id", Id, primary_key=True),
    column("key", Text, unique=True),
    column("place", Text),
    column("thread", Text, nullable=True),
    column("direct", Boolean),
    column("title", Text),
    column("starter", Text),
    column("talker", Text, nullable=True),
    column("shared", Boolean),
    column("joined_at", Double),
    column("active_at", Double),
    column("context_from", Integer),
    column("unknown_calls", Text),
    column("era_from", Integer),
    column("revision", Integer),
    column("choices", Text),
    sa.Index("conversations_by_activity", "active_at", "id", "place", "direct", "talker"),
    sa.Index("conversations_titled", "joined_at", **only_where("title != ''")),
)

inbox = sa.Table(
    "inbox",
    metadata,
    column("id", Id, primary_key=True),
    column("key", Text, unique=True),
    conversation_column(nullable=True),
    column("kind", Text),
    column("state", Text),
    column("person", Text),
    column("text", Text),
    column("sent_at", Double),
    column("source", Text, nullable=True),
    column("bounds", Text, nullable=True),
    sa.Index("inbox_by_conversation", "state", "conversation"),
    sa.Index("inbox_by_person", "state", "person"),
)

events = sa.Table(
    "events",
    metadata,
    conversation_column(primary_key=True),
    column("seq", Integer, primary_key=True),
    column("turn", Id),
    column("body", Text),
    sa.Index("events_by_turn", "turn"),
)

results = sa.Table(
    "results",
    metadata,
    conversation_column(primary_key=True),
    column("call_id", Text, primary_key=True),
    column("text", Text),
)

turns = sa.Table(
    "turns",
    metadata,
    column("id", Id, primary_key=True),
    conversation_column(),
    column("request", Text),
    column("purpose", Text),
    column("state", Text),
    column("person", Text),
    column("name", Text),
    column("tier", Integer),
    column("asked_at", Double),
    column("action", Text, nullable=True),
    column("tries", Integer),
    column("stopped_by", Text, nullable=True),
    column("checkpoint", Text),
    column("payer", Text),
    column("began_at", Double),
    column("dollars", Double),
    column("persona", Text),
    column("model", Text),
    column("outcome", Text, nullable=True),
    column("ended_at", Double, nullable=True),
    column("input_tokens", Integer),
    column("output_tokens", Integer),
    column("cache_read_tokens", Integer),
    column("cache_write_tokens", Integer),
    sa.Index("turns_by_state", "state", "conversation"),
    sa.Index("turns_by_time", "began_at"),
)

actions = sa.Table(
    "actions",
    metadata,
    column("id", Text, primary_key=True),
    conversation_column(),
    column("turn", Id, sa.ForeignKey("turns.id")),
    column("state", Text),
    column("expires_at", Double),
    column("remind_at", Double, nullable=True),
    column("body", Text),
    sa.Index("actions_by_expiry", "state", "expires_at"),
    sa.Index("actions_by_conversation", "conversation"),
)

grants = sa.Table(
    "grants",
    metadata,
    column("id", Text, primary_key=True),
    conversation_column(),
    column("expires_at", Double),
    column("body", Text),
)

switches = sa.Table(
    "switches",
    metadata,
    column("key", Text, primary_key=True),
    column("value", Integer),
)

outbox = sa.Table(
    "outbox",
    metadata,
    column("id", Id, primary_key=True),
    column("key", Text),
    conversation_column(),
    column("recipient", Text),
    column("label", Text, nullable=True),
    column("state", Text),
    column("post", Text, nullable=True),
    column("revision", Text, nullable=True),
    column("version", Integer),
    column("message", Text, nullable=True),
    column("created_at", Double),
    column("not_before", Double),
    column("failure", Text, nullable=True),
    sa.Index("outbox_by_state", "state", "conversation"),
    sa.Index("outbox_by_label", "label"),
)

cursors = sa.Table(
    "cursors",
    metadata,
    column("key", Text, primary_key=True),
    column("at", Double),
)

audit = sa.Table(
    "audit",
    metadata,
    column("seq", Id, primary_key=True, autoincrement=False),
    column("at", Double),
    column("kind", Text),
    conversation_column(nullable=True),
    *(column(name, Text, nullable=True) for name in ("place", "thread", "tool", "action", "call")),
    column("erased", Integer),
    column("person", Text, nullable=True),
    column("person_salt", LargeBinary, nullable=True),
    column("person_digest", LargeBinary),
    column("content_salt", LargeBinary, nullable=True),
    column("content_digest", LargeBinary),
    column("hash", LargeBinary),
    column("content", Text, nullable=True),
    sa.Index("audit_by_conversation", "conversation"),
    sa.Index("audit_unerased", "at", **only_where("content IS NOT NULL AND kind != 'erased'")),
)
