"""What parsers write: the text, bounded, and the words of its description."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bot.documents import limits, refusals
from bot.domain.text import storable

_NAMES = 20
_NAME_LENGTH = 40


class Sink:
    def __init__(self, file: BinaryIO) -> None:
        self.length = 0
        self._file = file
        self._room = limits.TEXT_BYTES

    def write(self, text: str) -> None:
        self._room -= self._file.write(storable(text).encode())
        self.length += len(text)
        if self._room < 0:
            raise refusals.Refused(refusals.expands(limits.TEXT_BYTES))


@contextmanager
def writing(out: Path) -> Iterator[Sink]:
    with out.open("wb") as file:
        yield Sink(file)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    more = [f"and {len(names) - _NAMES:,} more"] if len(names) > _NAMES else []
    return ", ".join([*map(_short, names[:_NAMES]), *more])


def _short(name: str) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in name[: 4 * _NAME_LENGTH]).split())
    line = line if len(line) <= _NAME_LENGTH else line[: _NAME_LENGTH - 1] + "…"
    return f'"{line}"' if "," in line or not line else line
