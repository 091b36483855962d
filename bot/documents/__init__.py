"""Turns an attachment into text or a picture that a model can take. Parsers load only in a child process.

That process imports this package too, so `intake` and its asyncio stay out of here.
"""

from bot.documents.limits import MAX_BYTES
from bot.documents.outcomes import Document, Picture, Unreadable
from bot.documents.paging import read_page

__all__ = ["MAX_BYTES", "Document", "Picture", "Unreadable", "read_page"]
