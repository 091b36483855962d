"""Where a plugin's tools run: off the engine's loop, in daemon threads, which cannot hold up an exit."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from bot.domain.tools import ToolFailed

T = TypeVar("T")
MOST_THREADS = 128


class Threads:
    def __init__(self, plugin: str) -> None:
        self._name = f"plugin-{plugin}"
        self._free = threading.Semaphore(MOST_THREADS)
        self._loop: asyncio.AbstractEventLoop | None = None

    async def call(self, function: Callable[[], T]) -> T:
        """Cancelling ends only the wait, so a thread counts until its function returns."""
        if not self._free.acquire(blocking=False):
            raise ToolFailed("Not run: too many of this plugin's calls are still running.")
        result = Future[T]()
        result.set_running_or_notify_cancel()

        def run() -> None:
            try:
                result.set_result(function())
            except Exception as error:  # noqa: BLE001 - raised where the result is awaited
                result.set_exception(error)
            finally:
                self._free.release()

        threading.Thread(target=run, name=self._name, daemon=True).start()
        return await asyncio.wrap_future(result)

    async def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """On the plugin's one loop, so that its tools can share a client. Cancelling reaches it."""
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=_serve, args=[self._loop], name=self._name, daemon=True).start()
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, self._loop))

    def close(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop):  # Leaving it cancels what is left, and closes the loop.
        loop.run_forever()
