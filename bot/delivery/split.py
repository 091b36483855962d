"""Splits Markdown into posts that each make sense alone."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.delivery.outline import Outline

_FIRST_GUESS = 1024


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

    # Doubling first keeps the work in proportion to the chunk, not the text.
    beyond = min(start + _FIRST_GUESS, len(outline.text))
    while holds(beyond):
        if beyond == len(outline.text):
            return beyond
        beyond = min(start + 2 * (beyond - start), len(outline.text))
    for starts in outline.block_starts(start, beyond):
        if end := _last_that(holds, starts):
            return end
    # A shorter text can count for more, as when a cut link stops being a link, so each cut is checked.
    reach = _last_that(holds, range(start + 1, beyond)) or start
    return next(filter(holds, outline.cuts(start, reach)), start + 1)


def _last_that(holds: Callable[[int], bool], ends: Sequence[int]) -> int | None:
    count = bisect_left(ends, True, key=lambda end: not holds(end))
    return ends[count - 1] if count else None
