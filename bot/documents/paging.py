"""Reads a part of a document's text without holding all of it."""

import codecs
from functools import partial
from pathlib import Path

_BLOCK_BYTES = 256 * 1024


def read_page(text_file: Path, offset: int, length: int) -> tuple[str, int]:
    """`length` characters from `offset`, and how many the file has."""
    parts, passed = [], 0
    with text_file.open("rb") as file:
        for block in codecs.iterdecode(iter(partial(file.read, _BLOCK_BYTES), b""), "utf-8"):
            parts.append(block[max(0, offset - passed) : max(0, offset + length - passed)])
            passed += len(block)
    return "".join(parts), passed
