"""Tells which parser a file needs. Its first bytes outrank its name."""

import re
from enum import StrEnum, auto

from bot.documents import refusals
from bot.documents.refusals import Refused


class Kind(StrEnum):
    """Each is the name of a module here with a function `read(content, out, ...)`."""

    TEXT = auto()
    PDF = auto()
    OFFICE = auto()
    PICTURE = auto()
    WEBPAGE = auto()


_SIGNATURES = {
    Kind.PDF: re.compile(rb"\s*%PDF-"),
    Kind.OFFICE: re.compile(rb"PK\x03\x04"),
    Kind.PICTURE: re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL),
}
_SUFFIXES = {
    ".pdf": Kind.PDF,
    **dict.fromkeys((".docx", ".xlsx", ".xlsm"), Kind.OFFICE),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".webp"), Kind.PICTURE),
}
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
"""The container of old Office files, and of new ones that are encrypted."""


def kind_of(content: bytes, suffix: str) -> Kind:
    head = content[:16]
    named = _SUFFIXES.get(suffix, Kind.TEXT)
    if head.startswith(_COMPOUND_FILE):
        old = refusals.OLD_OFFICE if suffix in (".doc", ".xls", ".ppt") else refusals.UNSUPPORTED
        raise Refused(refusals.LOCKED if named is Kind.OFFICE else old)
    return next((kind for kind, signature in _SIGNATURES.items() if signature.match(head)), named)
