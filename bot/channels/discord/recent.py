import math
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_CAPACITY = 5000


class Recent(Generic[K, V]):
    """A mapping that forgets an entry after `seconds`, and its oldest entries when it is full."""

    def __init__(self, now: Callable[[], float], seconds: float = math.inf) -> None:
        self._now = now
        self._seconds = seconds
        self._entries: OrderedDict[K, tuple[float, V]] = OrderedDict()

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        return entry[1] if entry and self._now() < entry[0] else None

    def even_lapsed(self) -> list[V]:
        return [value for _, value in self._entries.values()]

    def put(self, key: K, value: V) -> None:
        self._entries[key] = (self._now() + self._seconds, value)
        self._entries.move_to_end(key)
        if len(self._entries) > _CAPACITY:
            self._entries.popitem(last=False)
