"""What reading a file can come to."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Document:
    description: str
    """One short line. It may quote the file, so it deserves no more trust than the file."""
    length: int
    """In characters."""


@dataclass(frozen=True, slots=True)
class Picture:
    media_type: str
    description: str


@dataclass(frozen=True, slots=True)
class Unreadable:
    reason: str
    """The cause and the fix, fit for chat. It quotes nothing of the file, not even its name."""


Digested = Document | Picture | Unreadable
