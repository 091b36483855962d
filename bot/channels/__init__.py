"""Adapters that translate between a platform and `bot.domain.channel`."""
