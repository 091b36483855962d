"""Text, code and CSV. The text stays as it is: a table is parsed only to describe it."""

import csv
import io
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from bot.documents import limits, refusals
from bot.documents.outcomes import Document
from bot.documents.output import count, listed
from bot.documents.refusals import Refused

_TABLES = {".csv": "CSV", ".tsv": "TSV"}
_DELIMITERS = {",": "", "\t": "", ";": ", separated by semicolons", "|": ", separated by bars"}
_SAMPLE_ROWS = 50
_SHORT_LINE = 64 * 1024
_SURELY_TEXT = {*_TABLES, ".txt", ".md", ".log", ".json", ".xml", ".html", ".sql", ".yaml", ".yml", ".ini"}


def read(content: bytes, out: Path, suffix: str) -> Document:
    document = describe(content, suffix)
    save(content, out)
    return document


def save(content: bytes, out: Path) -> None:
    out.write_bytes(content.removeprefix(BOM_UTF8))


def is_light(content: bytes, suffix: str) -> bool:
    """Whether `describe` is safe in the bot's own process, whatever the file holds.

    Its time and memory grow only with the size. But `csv` keeps the GIL for a whole line, so a table's lines
    must be short.
    """
    if len(content) > limits.LIGHT_TEXT_BYTES:
        return False
    ends = range(_SHORT_LINE, len(content), _SHORT_LINE)
    return suffix not in _TABLES or all(content.find(b"\n", end - _SHORT_LINE, end) >= 0 for end in ends)


def describe(content: bytes, suffix: str) -> Document:
    expected = suffix in _SURELY_TEXT
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refused(refusals.NOT_TEXT if expected else refusals.UNSUPPORTED) from None
    if "\0" in text:
        raise Refused(refusals.HAS_NULS if expected else refusals.UNSUPPORTED)
    if suffix in _TABLES and text:
        shape = _table(content) or f"{_lines(text)}, no plain header with rows to match"
        return Document(f"{_TABLES[suffix]}, {shape}", len(text))
    return Document(f"Text, {_lines(text)}", len(text))


def _lines(text: str) -> str:
    ends = text.count("\n") + text.count("\r") - text.count("\r\n")
    return count(ends + (text[-1:] not in "\r\n"), "line")


def _table(content: bytes) -> str | None:
    """None where rows and columns would be a guess, as with a title above the header."""
    csv.field_size_limit(limits.MAX_BYTES)
    if (delimiter := _delimiter(content)) is None:
        return None
    rows = _rows(content, delimiter)
    header = next(rows)
    if 2 * sum(any(map(str.isalpha, name)) for name in header) <= len(header):
        return None
    try:
        widths = Counter(map(len, rows))
    except csv.Error:
        return None
    if widths.keys() - {len(header)}:
        return None
    shape = f"{count(widths.total(), 'row')}{_DELIMITERS[delimiter]}"
    return f"{shape}, columns: {listed(header)} (taking the first row as the header)"


def _delimiter(content: bytes) -> str | None:
    """The one that splits the first rows evenly, into the most columns."""
    widths = {delimiter: _widths(content, delimiter) for delimiter in _DELIMITERS}
    even = {delimiter: max(found) for delimiter, found in widths.items() if len(found) == 1}
    best = max(even, key=even.__getitem__, default=None)
    # A single column is believed only if no other delimiter splits some of its rows.
    return None if best is None or (even[best] == 1 and len(even) < len(widths)) else best


def _widths(content: bytes, delimiter: str) -> set[int]:
    try:
        return set(map(len, islice(_rows(content, delimiter), _SAMPLE_ROWS)))
    except csv.Error:
        return set()


def _rows(content: bytes, delimiter: str) -> Iterator[list[str]]:
    """Without blank ones. This decoder is written in Python, so other threads run between its blocks."""
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
    return filter(any, csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
