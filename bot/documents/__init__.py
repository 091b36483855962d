"""Turns an attachment into text or a picture that a model can take.

Parsing libraries load only in a child process. That imports this package too, so `intake` and its asyncio
stay out of here.
"""

from bot.documents.limits import MAX_BYTES
from bot.documents.outcomes import Digested, Document, Picture, Unreadable
from bot.documents.paging import read_page

__all__ = ["MAX_BYTES", "Digested", "Document", "Picture", "Unreadable", "read_page"]
