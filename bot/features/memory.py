"""Memory across conversations."""

from bot.conversations.feature import Feature

FEATURE = Feature()
