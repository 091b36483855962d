"""Skills."""

from bot.conversations.feature import Feature

FEATURE = Feature()
