"""The key-value store as one call sees it, from the plugin's thread."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python
from sqlalchemy import Connection

from bot.conversations.running.turn import LiveTurn
from bot.domain.people import Tier, Trust
from bot.domain.text import storable
from bot.domain.tools import ToolFailed
from bot.store import plugin_values
from bot.store.plugin_values import MOST_KEYS, Put, Shelf, Value

T = TypeVar("T")
LONGEST_KEY, LONGEST_VALUE = 200, 100_000


class Access:
    """A value keeps the trust and the audience of the context that wrote it, and hands them on when read."""

    def __init__(self, turn: LiveTurn) -> None:
        self.trust, self.audience = Trust.OWNER, Tier.GUEST
        self.open = True
        self._turn = turn
        self._loop = asyncio.get_running_loop()

    def read(self, shelf: Shelf, key: str | None) -> dict[str, Any]:
        turn = self._turn
        clearance = self._wait(turn.services.people.clearance(turn.place))
        values = self.transact(lambda conn: plugin_values.read(conn, shelf, clearance, key))
        for value in values:
            self.trust, self.audience = min(self.trust, value.trust), max(self.audience, value.audience)
        return {value.key: json.loads(value.value) for value in values}

    def write(self, shelf: Shelf, key: str, content: object, *, replace: bool) -> bool:
        turn, text = self._turn, json.dumps(to_jsonable_python(content))
        if len(text) > LONGEST_VALUE:
            raise ToolFailed(f"A stored value may have at most {LONGEST_VALUE:,} characters of JSON.")
        labels = min(turn.floor, self.trust), max(turn.audience, self.audience)
        value = Value(key, text, turn.conversation.id, turn.speaker.person, *labels, turn.services.now())
        outcome = self.transact(lambda conn: plugin_values.put(conn, shelf, value, replace=replace))
        if outcome is Put.FULL:
            raise ToolFailed(f"The store is full, at {MOST_KEYS:,} keys. Delete some first.")
        return outcome is Put.STORED

    def transact(self, work: Callable[[Connection], T]) -> T:
        return self._wait(self._turn.services.db.run(work))

    def _wait(self, step: Coroutine[Any, Any, T]) -> T:
        if not self.open:  # A thread outlives a stop, and must not write back what has been erased since.
            step.close()
            raise ToolFailed("The call is over, and its store with it.")
        return asyncio.run_coroutine_threadsafe(step, self._loop).result()


def _checked(key: str) -> str:
    if not isinstance(key, str) or len(key) > LONGEST_KEY or storable(key) != key:
        raise ToolFailed(f"A key must be text of at most {LONGEST_KEY} characters, with no NUL.")
    return key


@dataclass(frozen=True, slots=True)
class ScopedStore:
    _access: Access
    _shelf: Shelf

    def get(self, key: str, default: Any = None) -> Any:
        return self._access.read(self._shelf, _checked(key)).get(key, default)

    def set(self, key: str, value: Any) -> None:
        self._access.write(self._shelf, _checked(key), value, replace=True)

    def add(self, key: str, value: Any) -> bool:
        return self._access.write(self._shelf, _checked(key), value, replace=False)

    def delete(self, key: str) -> None:
        key = _checked(key)
        self._access.transact(lambda conn: plugin_values.delete(conn, self._shelf, key))

    def items(self) -> list[tuple[str, Any]]:
        return sorted(self._access.read(self._shelf, None).items())
