"""Turns an attachment into text or a picture that a model can take. Parsers load only in a child process."""

from bot.documents.intake import digest
from bot.documents.limits import MAX_BYTES
from bot.documents.outcomes import Document, Picture, Unreadable
from bot.documents.paging import read_page

__all__ = ["MAX_BYTES", "Document", "Picture", "Unreadable", "digest", "read_page"]
