"""The sandboxed shell."""

from bot.conversations.feature import Feature

FEATURE = Feature()
