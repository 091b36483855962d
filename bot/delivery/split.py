"""Splits Markdown into posts that each make sense alone."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.delivery.outline import Outline


def split(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Cuts between blocks where it can, then between lines, words and graphemes. Blank text gives no chunk.

    A fence that is cut is closed and opened again, and a table repeats its header, unless that would take
    half of a post. Only white space at a cut is dropped. `fits` must accept any single character.
    """
    if not text.strip():
        return []
    if fits(text):
        return [text]
    # Most replies fit, and need not pay for importing the parser.
    from bot.delivery.outline import Outline

    return list(_chunks(Outline(re.sub(r"\r\n?", "\n", text).rstrip(), fits), fits))


def _chunks(outline: "Outline", fits: Callable[[str], bool]) -> Iterator[str]:
    start = outline.resume(0)
    while start < len(outline.text):
        end = _best_end(outline, start, fits)
        if chunk := outline.chunk(start, end):
            yield chunk
        start = outline.resume(end)


def _best_end(outline: "Outline", start: int, fits: Callable[[str], bool]) -> int:
    def holds(end: int) -> bool:
        return fits(outline.chunk(start, end))

    # A shorter text can count for more, as when a cut link stops being a link, so each cut is checked.
    reach = _reach(start, len(outline.text), holds)
    return next(filter(holds, outline.cuts(start, reach)), start + 1)


def _reach(start: int, last: int, holds: Callable[[int], bool]) -> int:
    """The furthest end that holds. Doubling first keeps the work in proportion to the chunk, not the text."""
    low, high = start, min(start + 256, last)
    while holds(high):
        if high == last:
            return last
        low, high = high, min(start + 2 * (high - start), last)
    return low + bisect_left(range(low + 1, high), True, key=lambda end: not holds(end))
