"""Discord renders no tables. A narrow one becomes an aligned code block, any other a list of rows."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, repeat, zip_longest

import wcwidth
from markdown_it.rules_block.table import escapedSplit

from bot.delivery.blocks import parse

_NARROW = 56
"""About the columns that a thread's side panel shows before it wraps."""
_GAP = "  "
_NOT_FOR_CODE = re.compile(r"://|```|<[@#]")
_WRAPPED = re.compile(r"\*\*([^*]+)\*\*|`([^`]+)`")
_ALIGN = {(True, True): wcwidth.center, (False, True): wcwidth.rjust}


def without_tables(text: str) -> str:
    """Only the text up to the end of its last table is parsed."""
    text = re.sub(r"\r\n?", "\n", text)
    end = f"{text}\n\n".index("\n\n", max(0, text.rfind("|")))
    return _converted(text[:end]) + text[end:]


@lru_cache(maxsize=4)
def _converted(text: str) -> str:
    """An answer is measured and then sent, and a draft grows, with the same tables each time."""
    pieces, done = [], 0
    for block in parse(text)[0]:
        if block.head and not block.code:
            start = block.start + len(block.margin)
            lines = _lines(text[start : block.end].rstrip("\n"))
            pieces += [text[done:start], f"\n{block.margin}".join(lines)]
            done = block.end - 1
    return "".join(pieces) + text[done:]


def _lines(table: str) -> list[str]:
    """The parser's own cells are not used, because it drops those that a row has beyond the header's."""
    first, *others = table.split("\n")
    header, rules, *rows = _cells(first), *(_cells(line.lstrip(" \t>")) for line in others)
    columns = [[_bare(cell) for cell in column] for column in zip_longest(header, *rows, fillvalue="")]
    widths = [max(map(wcwidth.width, column)) for column in columns]
    if sum(widths) + len(_GAP) * (len(widths) - 1) > _NARROW or _NOT_FOR_CODE.search(table):
        return [f"- {' · '.join(_labelled(header, row))}" for row in rows] or [" · ".join(header)]
    padded = map(_padded, columns, widths, chain(rules, repeat("")))
    return ["```", *(_GAP.join(row).rstrip() for row in zip(*padded, strict=True)), "```"]


def _cells(line: str) -> list[str]:
    cells = [" ".join(cell.split()) for cell in escapedSplit(line.strip().removeprefix("|"))]
    return cells if cells[-1] or len(cells) == 1 else cells[:-1]


def _bare(cell: str) -> str:
    """Without bold or code marks around the whole of it."""
    wrapped = _WRAPPED.fullmatch(cell)
    return wrapped[1] or wrapped[2] if wrapped else cell


def _padded(column: list[str], width: int, rule: str) -> list[str]:
    align = _ALIGN.get((rule.startswith(":"), rule.endswith(":")), wcwidth.ljust)
    title, *cells = (align(cell, width) for cell in column)
    return [title, "-" * width, *cells]


def _labelled(header: list[str], row: list[str]) -> Iterator[str]:
    for title, cell in zip_longest(header, row, fillvalue=""):
        if title:
            yield f"**{_bare(title)}:** {cell}".rstrip()
        elif cell:
            yield cell
