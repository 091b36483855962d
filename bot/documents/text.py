"""Text, code and CSV. The text stays as it is: a table is parsed only to describe it."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from bot.documents import refusals
from bot.documents.outcomes import Document
from bot.documents.output import count, listed
from bot.documents.refusals import Refused

_TABLES = {".csv": "CSV", ".tsv": "TSV"}
_DELIMITERS = {",": "", "\t": "", ";": ", separated by semicolons", "|": ", separated by bars"}
_SAMPLE_ROWS = 50
_SURELY_TEXT = {*_TABLES, ".txt", ".md", ".log", ".json", ".xml", ".html", ".sql", ".yaml", ".yml", ".ini"}


def read(original: Path, suffix: str, out: Path) -> Document:
    expected = suffix in _SURELY_TEXT
    try:
        text = original.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refused(refusals.NOT_TEXT if expected else refusals.UNSUPPORTED) from None
    if "\0" in text:
        raise Refused(refusals.HAS_NULS if expected else refusals.UNSUPPORTED)
    out.write_bytes(text.encode())
    if suffix in _TABLES and text:
        shape = _table(text) or f"{_lines(text)}, no plain header with rows to match"
        return Document(f"{_TABLES[suffix]}, {shape}", len(text))
    return Document(f"Text, {_lines(text)}", len(text))


def _lines(text: str) -> str:
    ends = text.count("\n") + text.count("\r") - text.count("\r\n")
    return count(ends + (text[-1:] not in "\r\n"), "line")


def _table(text: str) -> str | None:
    """None where rows and columns would be a guess, as with a title above the header."""
    source = io.StringIO(text, newline="")
    widths = {delimiter: _widths(source, delimiter) for delimiter in _DELIMITERS}
    regular = {delimiter: max(found) for delimiter, found in widths.items() if len(found) == 1}
    delimiter = max(regular, key=regular.__getitem__, default=None)
    if delimiter is None or (regular[delimiter] == 1 and len(regular) < len(widths)):
        return None
    rows = _rows(source, delimiter)
    header, below = next(rows), 0
    try:
        for row in rows:
            if len(row) != len(header):
                return None
            below += 1
    except csv.Error:
        return None
    if 2 * sum(any(map(str.isalpha, name)) for name in header) <= len(header):
        return None
    shape = f"{count(below, 'row')}{_DELIMITERS[delimiter]}"
    return f"{shape}, columns: {listed(header)} (taking the first row as the header)"


def _widths(source: io.StringIO, delimiter: str) -> set[int]:
    try:
        return set(map(len, islice(_rows(source, delimiter), _SAMPLE_ROWS)))
    except csv.Error:
        return set()


def _rows(source: io.StringIO, delimiter: str) -> Iterator[list[str]]:
    source.seek(0)
    return filter(any, csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True))
