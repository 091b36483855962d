"""One sheet of an XLSX, as CSV that starts at A1. What CSV cannot hold goes on lines in square brackets."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from openpyxl.formula.translate import Translator
from openpyxl.utils import column_index_from_string, get_column_letter

from bot.documents.output import Sink
from bot.documents.workbook_formats import Formatter, general

MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
TRUE = ("1", "true")

_ROW, _VALUE, _FORMULA, _TEXT, _RUN, _INLINE = (MAIN + tag for tag in ("row", "v", "f", "t", "r", "is"))
_COLUMN, _MERGE, _LINK = (MAIN + tag for tag in ("col", "mergeCell", "hyperlink"))
_NOTED = frozenset((_COLUMN, _MERGE, _LINK))
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
_BLANK_LINES = 3


@dataclass(frozen=True, slots=True)
class Book:
    strings: list[str]
    formats: dict[int, Formatter]
    uncalculated: bool
    """Programs that cannot calculate set this, and may store 0 as every formula's value."""


def rich_text(element: Element) -> str:
    """Without the phonetic guides that Japanese text carries."""
    runs = [run.findtext(_TEXT, "") for run in element.findall(_RUN)]
    return _unescaped(element.findtext(_TEXT, "") + "".join(runs))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text


class Sheet:
    def __init__(self, book: Book, links: Mapping[str | None, str], sink: Sink) -> None:
        self.filled = 0
        self._book = book
        self._links = links
        self._sink = sink
        self._csv = csv.writer(sink, lineterminator="\n")
        self._row = self._written = 0
        self._hidden: list[range] = []
        self._shared: dict[str | None, tuple[str, str]] = {}

    def write(self, source: IO[bytes]) -> None:
        notes = []
        for _, element in iterparse(source):
            if element.tag == _ROW:
                self._write_row(element)
                element.clear()
            elif element.tag in _NOTED and (note := self._note(element)):
                notes.append(note)
        notes += [f"Hidden rows: {rows[0]} to {rows[-1]}" for rows in self._hidden]
        self._sink.write("".join(f"[{note}]\n" for note in notes))

    def _note(self, element: Element) -> str | None:
        if element.tag == _MERGE:
            return f"Merged: {element.get('ref')}"
        if element.tag == _LINK:
            link = self._links.get(element.get(RELATION)) or element.get("location")
            return f"Link in {element.get('ref')}: {link}"
        if element.get("hidden") not in TRUE:
            return None
        first, last = (get_column_letter(int(element.attrib[end])) for end in ("min", "max"))
        return f"Hidden columns: {first} to {last}"

    def _write_row(self, row: Element) -> None:
        self._row = int(row.get("r") or self._row + 1)
        if not (cells := self._cells(row)):
            return
        if (gap := self._row - self._written - 1) > _BLANK_LINES:
            self._sink.write(f"[Rows {self._written + 1} to {self._row - 1} are empty]\n")
        elif gap:
            self._sink.write("\n" * gap)
        self._csv.writerow(cells)
        if row.get("hidden") in TRUE:
            follows_on = self._hidden and self._hidden[-1].stop == self._row
            first = self._hidden.pop().start if follows_on else self._row
            self._hidden.append(range(first, self._row + 1))
        self._written = self._row
        self.filled += 1

    def _cells(self, row: Element) -> list[str]:
        """Up to the last one that holds something."""
        cells: list[str] = []
        column = 0
        for cell in row:
            place = cell.get("r")
            column = column_index_from_string(place.rstrip("0123456789")) if place else column + 1
            if len(cell) and (text := self._text(cell)):
                if column > len(cells):
                    cells += [""] * (column - len(cells))
                cells[column - 1] = text
        return cells

    def _text(self, cell: Element) -> str:
        kind, stored, formula = cell.get("t", "n"), cell.findtext(_VALUE), cell.find(_FORMULA)
        if (inline := cell.find(_INLINE)) is not None:
            return rich_text(inline)
        if formula is not None:
            if formula.text and formula.get("t") == "shared":
                self._shared[formula.get("si")] = f"={formula.text}", cell.get("r", "A1")
            missing = stored is None or (not stored and kind != "str")
            if missing or (self._book.uncalculated and stored == "0"):
                return self._formula(formula, cell.get("r"))
        if not stored:
            return ""
        if kind == "n":
            return self._book.formats.get(int(cell.get("s", 0)), general)(stored)
        if kind == "s":
            return self._book.strings[int(stored)]
        if kind == "b":
            return "TRUE" if stored in TRUE else "FALSE"
        return _unescaped(stored)

    def _formula(self, formula: Element, place: str | None) -> str:
        if formula.text or formula.get("t") != "shared":
            return f"={formula.text or ''}"
        return str(Translator(*self._shared[formula.get("si")]).translate_formula(place))
