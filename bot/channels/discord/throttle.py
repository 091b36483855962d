"""Keeps requests within Discord's global limit. discord.py only reacts, at one 429 for each in flight."""

import asyncio
import time
from collections import deque
from types import SimpleNamespace

import aiohttp

from bot.domain.channel import TryLater

_PER_SECOND = 50
_TRIALS = 5
"""Discord raises the limit for some bots. Until it first refuses one, this many requests may run past it."""


class Throttle:
    """It hooks into the HTTP session, so a request that waits for its channel's bucket holds up no other."""

    def __init__(self) -> None:
        self._flying = 0
        self._counted = 0
        """In flight, or answered within the last second: Discord may have counted it at any time between."""
        self._confirmed = False
        self._asked: deque[float] = deque([float("-inf")], maxlen=_PER_SECOND // 2)
        self._queue = asyncio.Lock()
        self._eased = asyncio.Event()
        self.hooks = aiohttp.TraceConfig()
        self.hooks.on_request_start.append(self._admit)
        self.hooks.on_request_end.append(self._ended)
        self.hooks.on_request_exception.append(self._ended)

    @property
    def _full(self) -> bool:
        return self._counted >= _PER_SECOND

    def expect_answer(self) -> None:
        """A mention will take two requests: one for its thread, one for the answer."""
        self._asked.append(time.monotonic())

    def give_way(self) -> None:
        """For progress, which must not queue ahead of answers. The pacer does not see every request."""
        if self._full or time.monotonic() - self._asked[0] < 1:
            raise TryLater(0)

    async def _admit(
        self, _: aiohttp.ClientSession, request: SimpleNamespace, start: aiohttp.TraceRequestStartParams
    ) -> None:
        # Answers to interactions carry no token, and are outside the limit.
        request.counts = "Authorization" in start.headers
        if not request.counts:
            return
        async with self._queue:
            while self._full and (self._confirmed or self._flying >= _TRIALS):
                self._eased.clear()
                await self._eased.wait()
            self._flying += 1
            self._counted += 1

    async def _ended(
        self,
        _: aiohttp.ClientSession,
        request: SimpleNamespace,
        end: aiohttp.TraceRequestEndParams | aiohttp.TraceRequestExceptionParams,
    ) -> None:
        if not request.counts:
            return
        self._flying -= 1
        self._eased.set()
        if isinstance(end, aiohttp.TraceRequestEndParams) and "X-RateLimit-Global" in end.response.headers:
            self._confirmed = True
            self._counted -= 1
        else:
            asyncio.get_running_loop().call_later(1, self._lapse)

    def _lapse(self) -> None:
        self._counted -= 1
        self._eased.set()
