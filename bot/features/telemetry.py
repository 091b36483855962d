"""Metrics, the log line of each turn, and traces."""

from bot.conversations.feature import Feature

FEATURE = Feature()
