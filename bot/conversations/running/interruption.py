"""Stop and the time limit reach only model calls and tools, so neither can tear a commit."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

WRITE_GRACE_SECONDS = 3


class Interrupted(Exception):
    pass


class Interruption:
    def __init__(self, seconds_left: float) -> None:
        self._time = asyncio.get_running_loop().time
        self._deadline = self._time() + seconds_left
        self._inside: dict[asyncio.Timeout, bool] = {}
        self._parts: list[Interruption] = []
        self.stopped_by: str | None = None

    @property
    def seconds_left(self) -> float:
        return self._deadline - self._time()

    def part(self, seconds: float) -> "Interruption":
        """One that ends with this one, or sooner."""
        self._parts.append(part := Interruption(min(seconds, self.seconds_left)))
        part.stopped_by = self.stopped_by
        return part

    def check(self) -> None:
        if self.stopped_by is not None or self.seconds_left <= 0:
            raise Interrupted

    def stop(self, by: str) -> None:
        self.stopped_by = by
        for timeout in self._inside:
            self._cut_short(timeout)
        for part in self._parts:
            part.stop(by)

    def _cut_short(self, timeout: asyncio.Timeout) -> None:
        if not timeout.expired():
            timeout.reschedule(self._time() + (WRITE_GRACE_SECONDS if self._inside[timeout] else 0))

    @asynccontextmanager
    async def scope(self, *, write: bool) -> AsyncIterator[None]:
        """A write's intent is committed, so it starts in any case, and only a stop cuts it short."""
        if not write:
            self.check()
        timeout = asyncio.timeout_at(None if write else self._deadline)
        try:
            async with timeout:
                self._inside[timeout] = write
                if self.stopped_by is not None:
                    self._cut_short(timeout)
                yield
        except TimeoutError:
            if timeout.expired():
                raise Interrupted from None
            raise
        finally:
            self._inside.pop(timeout, None)
