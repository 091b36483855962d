"""Each hook has a thread and a bounded queue of its own, so whatever it does, it only delays itself."""

import asyncio
import inspect
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, get_args, get_type_hints

from bot.conversations.services import Services
from bot.domain.errors import SetupError
from bot.domain.events import Event

log = logging.getLogger(__name__)

BACKLOG = 1000
ASYNC_SECONDS, DRAIN_SECONDS = 30, 2


@dataclass(frozen=True, slots=True)
class Hook:
    name: str
    function: Callable[[Any], object]
    events: tuple[type, ...]

    @classmethod
    def of(cls, name: str, function: Callable[[Any], object]) -> "Hook":
        parameters = list(inspect.signature(function).parameters)
        hint: Any = get_type_hints(function).get(parameters[0]) if len(parameters) == 1 else None
        events = get_args(hint) or (hint,)
        if not set(events) <= set(get_args(Event)):
            known = ", ".join(event.__name__ for event in get_args(Event))
            raise SetupError(f"The hook {name} must take one parameter, typed as one or more of {known}")
        return cls(name, function, events)


class Listener:
    def __init__(self, hook: Hook) -> None:
        self._hook = hook
        self._queue = SimpleQueue[Event | None]()
        self._dropping = False
        self._thread = threading.Thread(target=self._serve, name=f"hook-{hook.name}", daemon=True)
        self._thread.start()

    def hear(self, event: Event) -> None:
        if not isinstance(event, self._hook.events):
            return
        if (waiting := self._queue.qsize()) < BACKLOG:
            self._dropping = self._dropping and waiting > 0
            self._queue.put(event)
        elif not self._dropping:
            self._dropping = True
            log.warning("The hook %s is %d events behind, so it misses new ones.", self._hook.name, BACKLOG)

    def finish(self, deadline: float) -> None:
        """Blocks until the backlog is done, or the deadline."""
        self._queue.put(None)
        self._thread.join(max(0, deadline - time.monotonic()))

    def _serve(self) -> None:
        with asyncio.Runner() as runner:
            while event := self._queue.get():
                try:
                    if inspect.isawaitable(result := self._hook.function(event)):
                        runner.run(asyncio.wait_for(result, ASYNC_SECONDS))
                except BaseException:
                    log.exception("The hook %s failed", self._hook.name)


@asynccontextmanager
async def listening(hooks: Sequence[Hook], services: Services) -> AsyncIterator[None]:
    listeners = [Listener(hook) for hook in hooks]
    services.observers += [listener.hear for listener in listeners]
    try:
        yield
    finally:
        deadline = time.monotonic() + DRAIN_SECONDS
        for listener in listeners:
            services.observers.remove(listener.hear)
            await asyncio.to_thread(listener.finish, deadline)
