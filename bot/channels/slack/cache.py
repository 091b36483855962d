"""Look-ups that are remembered for a while."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """Concurrent callers share one look-up, which outlives any that is cancelled. Failures are not kept."""

    def __init__(
        self, fetch: Callable[[str], Coroutine[Any, Any, T]], seconds: float, now: Callable[[], float]
    ) -> None:
        self._fetch = fetch
        self._seconds = seconds
        self._now = now
        self._entries: dict[str, tuple[float, asyncio.Task[T]]] = {}
        self._running: set[asyncio.Task[T]] = set()

    def __contains__(self, key: str) -> bool:
        return key in self._entries and self._now() < self._entries[key][0]

    async def get(self, key: str) -> T:
        task = self._entries[key][1] if key in self else self._start(key)
        return await asyncio.shield(task)

    def forget(self, key: str) -> None:
        self._entries.pop(key, None)

    def clear(self) -> None:
        self._entries.clear()

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    def _start(self, key: str) -> asyncio.Task[T]:
        task = asyncio.create_task(self._fetch(key), name=f"slack look-up {key}")
        task.add_done_callback(partial(self._finished, key))
        self._running.add(task)
        self._entries[key] = (self._now() + self._seconds, task)
        return task

    def _finished(self, key: str, task: asyncio.Task[T]) -> None:
        self._running.discard(task)
        if task.cancelled() or task.exception():
            self.forget(key)
