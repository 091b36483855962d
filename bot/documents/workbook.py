"""The parts of an XLSX.

openpyxl's loader is not used: it gives a cell's formula or its value but not both, trusts the size that a
sheet claims, and passes over a missing sheet in silence.
"""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from bot.documents import refusals
from bot.documents.outcomes import Document
from bot.documents.output import Sink, count, listed, writing
from bot.documents.workbook_formats import formatter
from bot.documents.workbook_sheet import MAIN, RELATION, TRUE, Book, Sheet, rich_text

_Relations = dict[str | None, tuple[str, str]]
"""By id, each related part's kind and its path or URL."""


def read_workbook(archive: ZipFile, out: Path) -> Document:
    with writing(out) as sink:
        [path] = _of_kind(_relations(archive, ""), "officeDocument")
        root, related = fromstring(archive.read(path)), _relations(archive, path)
        book = _book(archive, root, related)
        entries = root.findall(f"{MAIN}sheets/{MAIN}sheet")
        rows = [
            _write_sheet(archive, book, entry, related[entry.get(RELATION)][1], sink) for entry in entries
        ]
    if not entries:
        raise refusals.Refused(refusals.DAMAGED)
    names = listed([entry.get("name", "") for entry in entries])
    shape = f"{count(sum(rows), 'filled row')} with any headers, {count(len(entries), 'sheet')}"
    return Document(f"XLSX, {shape}: {names}", sink.length)


def _write_sheet(archive: ZipFile, book: Book, entry: Element, path: str, sink: Sink) -> int:
    related = _relations(archive, path)
    hidden = "" if entry.get("state", "visible") == "visible" else " (hidden)"
    sink.write(f"[Sheet: {entry.get('name')}{hidden}]\n")
    sheet = Sheet(book, {id: target for id, (_, target) in related.items()}, sink)
    with archive.open(path) as source:
        sheet.write(source)
    for part in _of_kind(related, "comments"):
        for comment in fromstring(archive.read(part)).iter(f"{MAIN}comment"):
            sink.write(f"[Comment on {comment.get('ref')}: {rich_text(comment[0])}]\n")
    if _of_kind(related, "drawing"):
        sink.write("[This sheet's charts, pictures and text boxes are not shown.]\n")
    sink.write("\n")
    return sheet.filled


def _book(archive: ZipFile, root: Element, related: _Relations) -> Book:
    def flag(tag: str, name: str) -> bool:
        return any(element.get(name) in TRUE for element in root.iterfind(MAIN + tag))

    epoch = MAC_EPOCH if flag("workbookPr", "date1904") else WINDOWS_EPOCH
    styles = [fromstring(archive.read(part)) for part in _of_kind(related, "styles")]
    formats = [formatter(id, code, epoch) for part in styles for id, code in _number_formats(part)]
    strings = [text for part in _of_kind(related, "sharedStrings") for text in _strings(archive, part)]
    return Book(strings, dict(enumerate(formats)), uncalculated=flag("calcPr", "fullCalcOnLoad"))


def _number_formats(styles: Element) -> Iterator[tuple[int, str | None]]:
    codes = {f.get("numFmtId"): f.get("formatCode") for f in styles.iterfind(f"{MAIN}numFmts/{MAIN}numFmt")}
    for style in styles.iterfind(f"{MAIN}cellXfs/{MAIN}xf"):
        yield int(style.get("numFmtId", 0)), codes.get(style.get("numFmtId"))


def _strings(archive: ZipFile, path: str) -> Iterator[str]:
    with archive.open(path) as source:
        for _, element in iterparse(source):
            if element.tag == f"{MAIN}si":
                yield rich_text(element)
                element.clear()


def _relations(archive: ZipFile, part: str) -> _Relations:
    folder, name = posixpath.split(part)
    try:
        entries = fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    except KeyError:
        return {}
    return {e.get("Id"): (posixpath.basename(e.attrib["Type"]), _target(folder, e)) for e in entries}


def _target(folder: str, entry: Element) -> str:
    target = entry.get("Target", "")
    if entry.get("TargetMode") == "External":
        return target
    return posixpath.normpath(posixpath.join(folder, target)).lstrip("/")


def _of_kind(related: _Relations, kind: str) -> list[str]:
    return [path for found, path in related.values() if found == kind]
