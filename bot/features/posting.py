"""Posting in another place."""

from bot.conversations.feature import Feature

FEATURE = Feature()
