"""Posts whose buttons can still be pressed. A terminal forgets its screen, so they are kept in a file."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from bot.domain.chat import Button, Post
from bot.domain.errors import SetupError
from bot.domain.people import Thread


def command_for(button: Button) -> str:
    """What to type for a button: `/go-ahead` for "Go ahead"."""
    return "/" + ("-".join(re.findall(r"\w+", button.label.lower())) or button.value.rpartition(":")[2])


@dataclass(frozen=True, slots=True)
class Waiting:
    id: str
    number: int
    """What people type to choose between several."""
    thread: Thread
    post: Post

    def button(self, command: str) -> Button | None:
        return next((button for button in self.post.buttons if command_for(button) == command), None)


class OpenButtons:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._waiting = {waiting.id: waiting for waiting in self._read()}
        # Never reused within a run, so that a number typed late cannot press a newer card.
        self._last_number = max((waiting.number for waiting in self), default=0)

    def __iter__(self) -> Iterator[Waiting]:
        return iter(list(self._waiting.values()))

    def get(self, id: str) -> Waiting | None:
        return self._waiting.get(id)

    def put(self, id: str, thread: Thread, post: Post) -> Waiting:
        if post.draft:
            self._waiting[id] = Waiting(id, 0, thread, post)
        else:
            self._waiting[id] = Waiting(id, self._number_for(id), thread, post)
            self._save()
        return self._waiting[id]

    def drop(self, id: str) -> None:
        if (dropped := self._waiting.pop(id, None)) and not dropped.post.draft:
            self._save()

    def _number_for(self, id: str) -> int:
        if (known := self.get(id)) and known.number:
            return known.number
        self._last_number += 1
        return self._last_number

    def _read(self) -> list[Waiting]:
        try:
            return TypeAdapter(list[Waiting]).validate_python(json.loads(self._file.read_bytes()))
        except FileNotFoundError:
            return []
        except ValueError:
            raise SetupError(
                f"{self._file} is damaged. Delete it; cards that were waiting will then expire undecided."
            ) from None

    def _save(self) -> None:
        """A draft ends with its process, so none is kept."""
        written = self._file.with_suffix(".new")
        written.write_text(json.dumps([asdict(waiting) for waiting in self if not waiting.post.draft]))
        written.replace(self._file)
