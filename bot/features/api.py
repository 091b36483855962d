"""What the HTTP API needs of the engine."""

from bot.conversations.feature import Feature

FEATURE = Feature()
