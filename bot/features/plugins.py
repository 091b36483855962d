"""Python tools and hooks."""

from bot.conversations.feature import Feature

FEATURE = Feature()
