"""Looks into a zip archive before anything in it is unpacked."""

from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from bot.documents import limits, refusals
from bot.documents.outcomes import Document
from bot.documents.refusals import Refused

_STRICT = b"http://purl.oclc.org/ooxml/"


def read(content: bytes, out: Path) -> Document:
    with ZipFile(BytesIO(content)) as archive:
        if _has(archive, "word/document"):
            from bot.documents.word import read_word

            _check(archive, limits.DOCX_UNPACKED_BYTES)
            return read_word(content, out)
        if _has(archive, "xl/workbook"):
            from bot.documents.workbook import read_workbook

            _check(archive, limits.XLSX_UNPACKED_BYTES)
            return read_workbook(archive, out)
    raise Refused(refusals.UNSUPPORTED)


def _has(archive: ZipFile, stem: str) -> bool:
    return any(name.startswith(stem) and name.endswith(".xml") for name in archive.namelist())


def _check(archive: ZipFile, limit: int) -> None:
    """An entry that understates its size gains nothing: zipfile stops at the stated one."""
    if sum(entry.file_size for entry in archive.infolist()) > limit:
        raise Refused(refusals.expands(limit))
    if _STRICT in archive.read("_rels/.rels"):
        raise Refused(refusals.STRICT_OFFICE)
