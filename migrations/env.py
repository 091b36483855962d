"""Migrations run inside the transaction of `bot.store.schema.upgrade`, so a crash leaves none half done."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="threadhand_version")
context.run_migrations()
