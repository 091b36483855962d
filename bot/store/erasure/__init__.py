"""Removing what people said: one message, one conversation, what is old, or one person's.

Files go before the commit, so that no crash can leave them behind. Doing that twice is harmless.
Message ids always stay, so that nothing is answered again, and so do token counts.
"""

from bot.store.erasure.conversation import forget
from bot.store.erasure.message import redact
from bot.store.erasure.retention import expire

__all__ = ["expire", "forget", "redact"]
