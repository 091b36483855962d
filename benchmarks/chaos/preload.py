"""All that the parent of the forks does."""

import gc
from importlib import import_module

for module in (
    "bot.cli.main",
    "bot.cli.run",
    "bot.channels.slack.channel",
    "bot.channels.discord.channel",
    "bot.providers.openai_chat",
    "bot.tools.mcp.server",
    "openai.resources",
    "sqlalchemy.dialects.sqlite",
    "bot.store.postgres",
    "bot.conversations.replica.engine",
):
    import_module(module)
gc.freeze()
