"""A downloaded file as text."""

import asyncio
import codecs
import re
from contextlib import suppress
from pathlib import Path

from bot.documents import Digested, Unreadable, intake
from bot.domain.tools import ToolFailed
from bot.tools.fetch.download import Downloaded

MOST_CHARACTERS = 500_000
_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.IGNORECASE)
_UNKNOWN = "application/octet-stream"


async def text_of(page: Downloaded, file: Path) -> str:
    """Raises `ToolFailed`. It writes beside `file`."""
    content, out = await asyncio.to_thread(file.read_bytes), file.with_suffix(".txt")
    if not (head := content[:1024]):
        return "(The page is empty.)"
    if head.lstrip().startswith((b"%PDF-", b"PK\x03\x04")):
        text = await _parsed(await intake.digest(content, "", out), out)
    elif "html" in page.media_type or (page.media_type == _UNKNOWN and _HTML.match(head)):
        text = await _parsed(await intake.digest_webpage(content, str(page.url), page.charset, out), out)
    else:
        text = await asyncio.to_thread(_plain, file, page.charset)
    if len(text) > MOST_CHARACTERS:
        return f"{text[:MOST_CHARACTERS]}\n[Cut off after {MOST_CHARACTERS:,} characters.]"
    return text


async def _parsed(outcome: Digested, out: Path) -> str:
    if isinstance(outcome, Unreadable):
        raise ToolFailed(f"It arrived, but cannot be read. {outcome.reason}")
    return await asyncio.to_thread(_plain, out, "utf-8")


def _plain(file: Path, charset: str | None) -> str:
    with file.open("rb") as body:
        content = body.read(4 * (MOST_CHARACTERS + 2))
    text = _decoded(content, charset)
    if "\0" in text:
        raise ToolFailed("It is not a web page, text, PDF, DOCX or XLSX, so it cannot be read.")
    return text.removeprefix("\ufeff")


def _decoded(content: bytes, charset: str | None) -> str:
    """The site names the charset. Python counts punycode as one, and decodes it in quadratic time."""
    with suppress(LookupError, ValueError):
        if charset and codecs.lookup(charset).name != "punycode":
            return content.decode(charset, "replace")
    return content.decode("utf-8", "replace")
