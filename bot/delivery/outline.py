"""Where a Markdown text may be cut, and what a stretch of it needs in order to stand alone."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain

from bot.delivery.blocks import Block, parse

_OUTSIDE = Block(0, range(0), 0)
_SPACE = re.compile(r"\s*")
_MARKERS = ("```", "~~~")


class Outline:
    def __init__(self, text: str, fits: Callable[[str], bool]) -> None:
        self.text = text
        blocks, self._outermost = parse(text)
        affordable = cache(lambda repeated: fits(repeated * 2 + "x"))
        self._blocks = [
            block
            if affordable(block.head + block.margin + block.tail)
            else Block(block.start, range(block.start, block.end), block.end)
            for block in blocks
        ]
        self._starts = [block.start for block in blocks]

    def block_starts(self, start: int, beyond: int) -> Iterator[list[int]]:
        """Those between the two offsets: first of the outermost blocks, and then of the innermost."""
        for offsets in (self._outermost, self._starts):
            yield offsets[bisect_right(offsets, start) : bisect_left(offsets, beyond)]

    def cuts(self, start: int, reach: int) -> Iterator[int]:
        """Where a chunk from `start` could end inside a block, best first."""
        within = chain(
            self._after("\n", start, reach), self._after(" ", start, reach), self._graphemes(start, reach)
        )
        yield from filter(self._is_clean, within)
        yield from range(reach, start, -1)

    def resume(self, cut: int) -> int:
        """Where the next chunk starts: past white space, except for code and a line's indentation."""
        block = self._block_at(cut)
        if block.tail and cut in block.body:
            return cut
        word = _skip_space(self.text, cut)
        if word == len(self.text):
            return word
        line = self.text.rfind("\n", cut, word) + 1
        return line or (cut if self._starts_line(cut) else word)

    def chunk(self, start: int, end: int) -> str:
        first, last = self._block_at(start), self._block_at(end - 1)
        text = self.text[start:end]
        if last.tail and end - 1 in last.body:
            text = text.removesuffix("\n") + "\n" + last.tail
        elif not (text := text.rstrip()):
            return ""
        if start in first.body:
            text = first.head + ("" if self._starts_line(start) else first.margin) + text
        return text if first.code and not first.tail else _outdent(text)

    def _block_at(self, position: int) -> Block:
        index = bisect_right(self._starts, position) - 1
        return self._blocks[index] if index >= 0 and position < self._blocks[index].end else _OUTSIDE

    def _starts_line(self, position: int) -> bool:
        return position == 0 or self.text[position - 1] == "\n"

    def _after(self, separator: str, start: int, reach: int) -> Iterator[int]:
        while (reach := self.text.rfind(separator, start + 1, reach)) > 0:
            yield reach + 1

    def _graphemes(self, start: int, reach: int) -> Iterator[int]:
        # Only a word that is longer than a post needs these tables, which are slow to import.
        from wcwidth import grapheme_boundary_before

        window, cut = self.text[start : reach + 1], reach + 1 - start
        while cut := grapheme_boundary_before(window, cut):
            yield start + cut

    def _is_clean(self, cut: int) -> bool:
        """Whether both sides keep some of the block's body, and no stray marker turns into a fence."""
        block = self._block_at(cut)
        if block.head and not block.body.start < cut < block.body.stop - 1:
            return False
        if self._starts_line(cut):
            return True
        before, after = self.text[max(0, cut - 64) : cut], self.text[cut : cut + 64]
        this_line = before.rpartition("\n")[2].strip(" \t>")
        return (
            bool(this_line)
            and not this_line.endswith(_MARKERS)
            and not after.lstrip(" \t").startswith(("\n", *_MARKERS))
        )


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _outdent(text: str) -> str:
    """Lifts lines out of list items that began in an earlier chunk. Indented, they would read as code."""
    if not text.startswith((" ", "\t")):
        return text
    lines, depth = text.split("\n"), len(text)
    for number, line in enumerate(lines):
        if line.strip():
            depth = min(depth, len(line) - len(line.lstrip(" \t")))
        lines[number] = line[depth:]
    return "\n".join(lines)
