"""People's own sign-ins to MCP servers."""

import sqlalchemy as sa
from sqlalchemy import Double, Integer, LargeBinary, Text

from bot.store.tables.base import column, metadata

accounts = sa.Table(
    "accounts",
    metadata,
    column("id", Text, primary_key=True),
    column("person", Text),
    column("name", Text),
    column("server", Text),
    column("issuer", Text),
    column("stage", Text),
    column("proof", Text, nullable=True),
    column("tries", Integer),
    column("lacking", Text),
    column("expires_at", Double, nullable=True),
    sa.Index("accounts_by_person", "person", "server"),
    sa.Index("accounts_by_proof", "proof"),
)

account_secrets = sa.Table(
    "account_secrets",
    metadata,
    column("account", Text, sa.ForeignKey("accounts.id"), primary_key=True),
    column("key", Text, primary_key=True),
    column("sealed", LargeBinary),
    column("expires_at", Double, nullable=True),
)

account_places = sa.Table(
    "account_places",
    metadata,
    column("person", Text, primary_key=True),
    column("server", Text, primary_key=True),
    column("place", Text, primary_key=True),
)

account_tools = sa.Table(
    "account_tools",
    metadata,
    column("listing", Text, primary_key=True),
    column("person", Text, primary_key=True),
    column("name", Text, primary_key=True),
    column("definition", Text),
)
