"""What an adapter remembers, in memory that follows its recent load and not its uptime."""

import math
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Recent(Generic[K, V]):
    """A mapping that forgets an entry after `seconds`, and its oldest entries when it is full."""

    def __init__(self, now: Callable[[], float], seconds: float = math.inf, capacity: int = 5000) -> None:
        self._now = now
        self._seconds = seconds
        self._capacity = capacity
        self._entries: OrderedDict[K, tuple[float, V]] = OrderedDict()

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        return entry[1] if entry and self._now() < entry[0] else None

    def items(self) -> list[tuple[K, V]]:
        """Oldest first."""
        now = self._now()
        return [(key, value) for key, (until, value) in self._entries.items() if now < until]

    def put(self, key: K, value: V) -> None:
        now, entries = self._now(), self._entries
        entries.pop(key, None)
        while entries and (len(entries) >= self._capacity or next(iter(entries.values()))[0] <= now):
            entries.popitem(last=False)
        entries[key] = (now + self._seconds, value)

    def forget(self, key: K) -> None:
        self._entries.pop(key, None)

    def clear(self) -> None:
        self._entries.clear()
