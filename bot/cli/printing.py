"""Other people's text on the operator's terminal."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime


def inert(text: str, *, keep: str = "") -> str:
    """With JSON's escapes for whatever a terminal would obey or hide, so that JSON keeps its meaning."""
    if text.isprintable():
        return text
    hidden = (char for char in set(text) if not (char.isprintable() or char in keep))
    return text.translate(
        {ord(char): r"\u007f" if char == "\x7f" else json.dumps(char)[1:-1] for char in hidden}
    )


@contextmanager
def while_read() -> Iterator[None]:
    """Ends quietly if the reader goes away, as `head` does."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # Python would flush, and fail, again at its exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def emit(lines: Iterable[str]) -> None:
    with while_read():
        for line in lines:
            print(inert(line, keep="\n\t"))


def table(*rows: Sequence[str], figures: bool = False) -> None:
    """With `figures`, every column but the first is set to the right."""
    cells = [[" ".join(cell.split()) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    align = str.rjust if figures else str.ljust
    emit("  ".join([name.ljust(first), *map(align, rest, widths)]).rstrip() for name, *rest in cells)


def when(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M}Z"
