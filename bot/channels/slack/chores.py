"""Work that goes on after an event is acknowledged or a post is sent, and that may be lost."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

log = logging.getLogger(__name__)


class Chores:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def start(self, name: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work, name=f"slack {name}")
        task.add_done_callback(self._finished)
        self._running.add(task)
        return task

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.warning("%s failed: %s: %s", task.get_name(), type(error).__name__, error)
