"""Reading the web."""

from bot.conversations.feature import Feature

FEATURE = Feature()
