"""MCP servers that each person signs in to."""

from bot.conversations.feature import Feature

FEATURE = Feature()
