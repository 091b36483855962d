import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

log = logging.getLogger(__name__)
K = TypeVar("K", bound=Hashable)


def backoff(failures: int) -> float:
    """Seconds to wait: 1, 2, 4 and so on, up to a minute."""
    return float(min(60, 2 ** min(failures - 1, 6)))


class Workers(Generic[K]):
    """At most one task per key, alive only while that key has work.

    `work` runs again if its key was woken meanwhile, which it can see in the event that it is given.
    If it raises, it runs again after a pause, so it must find its own place from the store.
    """

    def __init__(self, name: str, work: Callable[[K, asyncio.Event], Awaitable[None]]) -> None:
        self._name = name
        self._work = work
        self._active: dict[K, tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._closed = False

    def __bool__(self) -> bool:
        return bool(self._active)

    def __contains__(self, key: K) -> bool:
        return key in self._active

    def wake(self, key: K) -> None:
        if self._closed:
            return
        if key not in self._active:
            woken = asyncio.Event()
            task = asyncio.create_task(self._run(key, woken), name=f"{self._name} {key}")
            self._active[key] = task, woken
        self._active[key][1].set()

    async def _run(self, key: K, woken: asyncio.Event) -> None:
        failures = 0
        try:
            while woken.is_set():
                woken.clear()
                try:
                    await self._work(key, woken)
                except Exception:
                    failures += 1
                    log.exception("%s %s failed, and will be tried again", self._name, key)
                    await asyncio.sleep(backoff(failures))
                    woken.set()
        finally:
            del self._active[key]

    async def idle(self) -> None:
        while self._active:
            await asyncio.wait([task for task, _ in self._active.values()])

    async def close(self) -> None:
        self._closed = True
        tasks = [task for task, _ in self._active.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._active.clear()


async def nap(seconds: float, woken: asyncio.Event) -> None:
    """Sleep that long, or until woken."""
    try:
        async with asyncio.timeout(seconds):
            await woken.wait()
    except TimeoutError:
        pass
