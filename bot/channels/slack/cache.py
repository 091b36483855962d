"""Look-ups that are remembered for a while."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, Generic, TypeVar

from bot.channels.recent import Recent

T = TypeVar("T")


class Cache(Generic[T]):
    """Concurrent callers share one look-up, which outlives any that is cancelled. Failures are not kept."""

    def __init__(
        self, fetch: Callable[[str], Coroutine[Any, Any, T]], seconds: float, now: Callable[[], float]
    ) -> None:
        self._fetch = fetch
        self._entries: Recent[str, asyncio.Task[T]] = Recent(now, seconds)
        self._running: set[asyncio.Task[T]] = set()

    def __contains__(self, key: str) -> bool:
        return self._entries.get(key) is not None

    async def get(self, key: str) -> T:
        return await asyncio.shield(self._entries.get(key) or self._start(key))

    def forget(self, key: str) -> None:
        self._entries.forget(key)

    def clear(self) -> None:
        self._entries.clear()

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    def _start(self, key: str) -> asyncio.Task[T]:
        task = asyncio.create_task(self._fetch(key), name=f"slack look-up {key}")
        task.add_done_callback(partial(self._finished, key))
        self._running.add(task)
        self._entries.put(key, task)
        return task

    def _finished(self, key: str, task: asyncio.Task[T]) -> None:
        self._running.discard(task)
        if task.cancelled() or task.exception():
            self.forget(key)
