"""Why a file is not read, in the words that people see."""

from bot.documents.limits import MAX_BYTES, MB, MEMORY_BYTES, PIXELS


class Refused(Exception):
    """Its message is one of the sentences here."""


_TYPES = "UTF-8 text, CSV, PDF, DOCX, XLSX, PNG, JPEG, GIF or WebP"
_SMALLER = "Send a smaller part of it."

UNSUPPORTED = f"I cannot read this type of file. Send it as {_TYPES}."
OLD_OFFICE = "It is in an old Office format. Save it as DOCX, XLSX or PDF."
STRICT_OFFICE = "It is in the Strict Open XML format. Save it as a plain DOCX or XLSX."
NOT_TEXT = "It is not valid UTF-8 text. Save it as UTF-8 and send it again."
HAS_NULS = "It holds NUL bytes, as UTF-16 and binary files do. Save it as UTF-8 text without them."
LOCKED = "It is password-protected. Send a copy without the password."
DAMAGED = "It is damaged, or is not what its name says. Save it afresh and send it again."
TOO_BIG = f"It is larger than {MAX_BYTES // MB} MB. {_SMALLER}"
TOO_MANY_PIXELS = f"It has more than {PIXELS // 1_000_000} million pixels. Scale it down and send it again."
OUT_OF_MEMORY = f"Reading it takes more than {MEMORY_BYTES // MB:,} MB of memory. {_SMALLER}"
PDF_EXPANDS = "A part of it expands past what is safe to read. Print it to a new PDF and send that."
NO_DISK = "I could not store it. Ask whoever runs me to check the disk, and send it again."


def expands(limit: int) -> str:
    return f"It expands past {limit // MB} MB. {_SMALLER}"


def too_slow(seconds: float) -> str:
    return f"Reading it took more than {seconds:g} s. {_SMALLER}"
