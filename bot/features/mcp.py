"""MCP servers with one identity for everyone."""

from bot.conversations.feature import Feature
from bot.tools.mcp.servers import open_servers

FEATURE = Feature(open=lambda services: open_servers(services.settings, services.env, services.health))
