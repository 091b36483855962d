"""Conversations for tests, through the real engine, store and policy. See docs/plugins.md."""

from bot.testing.chat import Chat, Exchange, conversation, scripted
from bot.testing.records import Call
from bot.testing.script import Script, call

__all__ = ["Call", "Chat", "Exchange", "Script", "call", "conversation", "scripted"]
