"""Runs an engine as this process: its event loop, its signals and its end."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from bot.app import App
from bot.cli import garbage

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

log = logging.getLogger(__name__)


def serve(app: App, session: Callable[[], Awaitable[object]], *, prompts: bool = False) -> bool:
    """Run `session` once the app is ready, and drain the app when it ends. False if a signal came first."""
    # uvloop makes a terminal that it reads non-blocking, and long output to it would then fail.
    return (asyncio.run if prompts else run_loop)(_serve(app, session))


async def _serve(app: App, session: Callable[[], Awaitable[object]]) -> bool:
    async def attend() -> None:
        await app.ready()
        garbage.before_serving()
        await session()

    def interrupt() -> None:
        log.info("Stopping once the work in progress is done. Signal again to exit at once.")
        attendant.cancel()

    attendant = asyncio.create_task(attend(), name="session")
    attendant.add_done_callback(lambda _: app.stop())
    try:
        with _on_signal(interrupt):
            await app.run()
    finally:
        attendant.cancel()
        with suppress(asyncio.CancelledError):
            await attendant
    return not attendant.cancelled()


@contextmanager
def _on_signal(stop: Callable[[], object]) -> Iterator[None]:
    """The first SIGTERM or SIGINT calls `stop`. The second exits at once, even if the loop is stuck."""
    loop = asyncio.get_running_loop()
    stopping = False

    def handle(number: int, _frame: object) -> None:
        nonlocal stopping
        if stopping:
            os._exit(128 + number)
        stopping = True
        loop.call_soon_threadsafe(stop)

    before = {number: signal.signal(number, handle) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
