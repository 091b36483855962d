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
        self._inside: tuple[asyncio.Timeout, bool] | None = None
        self.stopped_by: str | None = None

    @property
    def seconds_left(self) -> float:
        return self._deadline - self._time()

    def check(self) -> None:
        if self.stopped_by is not None or self.seconds_left <= 0:
            raise Interrupted

    def stop(self, by: str) -> None:
        self.stopped_by = by
        if self._inside and not self._inside[0].expired():
            timeout, write = self._inside
            timeout.reschedule(self._time() + (WRITE_GRACE_SECONDS if write else 0))

    @asynccontextmanager
    async def scope(self, *, write: bool) -> AsyncIterator[None]:
        """A write's intent is committed, so it starts in any case, and only a stop cuts it short."""
        if not write:
            self.check()
        try:
            async with asyncio.timeout_at(None if write else self._deadline) as timeout:
                self._inside = timeout, write
                if self.stopped_by is not None:
                    self.stop(self.stopped_by)
                yield
        except TimeoutError:
            if timeout.expired():
                raise Interrupted from None
            raise
        finally:
            self._inside = None
