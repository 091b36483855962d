"""PDF, page by page, with what was typed into its forms and notes."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from pypdf import PageObject, PdfReader
from pypdf.errors import FileNotDecryptedError, LimitReachedError
from pypdf.generic import DictionaryObject

from bot.documents import refusals
from bot.documents.outcomes import Document
from bot.documents.output import Sink, count, writing
from bot.documents.refusals import Refused

_BLANK = "[No text could be read on this page. It may be a scan or a picture.]"


def read(content: bytes, out: Path) -> Document:
    try:
        pages = PdfReader(BytesIO(content)).pages
        with writing(out) as sink:
            blank = sum(not _write(sink, number, page) for number, page in enumerate(pages, 1))
    except FileNotDecryptedError:
        raise Refused(refusals.LOCKED) from None
    except LimitReachedError:
        raise Refused(refusals.PDF_EXPANDS) from None
    if not pages:
        raise Refused(refusals.DAMAGED)
    description = f"PDF, {count(len(pages), 'page')}"
    if blank == len(pages):
        description += ", no text: it is probably a scan, which cannot be read"
    elif blank:
        description += f", {blank:,} without text (perhaps scanned)"
    return Document(description, sink.length)


def _write(sink: Sink, number: int, page: PageObject) -> bool:
    """Return whether the page has text."""
    text = page.extract_text().strip()
    sink.write("\n".join([f"[Page {number}]", text or _BLANK, *_annotations(page), "\n"]))
    return bool(text)


def _annotations(page: PageObject) -> Iterator[str]:
    annotations = page.annotations
    for reference in annotations if isinstance(annotations, list) else ():
        note = reference.get_object()
        if not isinstance(note, DictionaryObject):
            continue
        if note.get("/Subtype") == "/Widget":
            if value := note.get_inherited("/V"):
                yield f"[Form field {note.get_inherited('/T', '')}: {value}]"
        elif note.get("/Contents"):
            yield f"[Note: {note['/Contents']}]"
