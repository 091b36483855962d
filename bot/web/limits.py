"""How often one caller may ask, and how much at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_CALLERS = 10_000
MOST_OPEN = 50


@dataclass(frozen=True)
class BodyLimit:
    """In place of Starlette's, whose refusal is plain text and does not name the limit."""

    app: ASGIApp
    most: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        announced, read = int(Headers(scope=scope).get("content-length", 0)), 0

        async def limited() -> Message:
            nonlocal read
            if announced <= self.most:
                message = await receive()
                if (read := read + len(message.get("body", b""))) <= self.most:
                    return message
            raise HTTPException(413, f"A request's body has at most {self.most} bytes.")

        await self.app(scope, limited, send)


class RateLimit:
    """A minute's requests may come at once. The allowance then comes back evenly."""

    def __init__(self, per_minute: int, now: Callable[[], float]) -> None:
        self._per_minute = per_minute
        self._now = now
        self._rested_at: dict[str, float] = {}
        """When each caller has the whole allowance again. The latest caller is last."""

    def count(self, caller: str) -> None:
        now = self._now()
        rested_at = max(now, self._rested_at.get(caller, now)) + 60 / self._per_minute
        if (wait := round(rested_at - now - 60, 3)) > 0:
            raise HTTPException(
                429,
                f"More than {self._per_minute} requests a minute. Try again in {ceil(wait)} s.",
                {"Retry-After": str(ceil(wait))},
            )
        self._rested_at.pop(caller, None)
        self._rested_at[caller] = rested_at
        if len(self._rested_at) > MOST_CALLERS:
            del self._rested_at[next(iter(self._rested_at))]


def count(request: Request, caller: str | None = None) -> None:
    """Raises a 429. With no caller, the request counts for its address."""
    request.app.state.rate_limit.count(caller or (request.client.host if request.client else ""))


async def _by_address(request: Request) -> None:
    count(request)


BY_ADDRESS = Depends(_by_address)
"""For a route that has no person to count a request for."""


@contextmanager
def held_open(request: Request, person: str) -> Iterator[None]:
    """Round a stream or a wait, each of which reads the database every second. Raises a 429."""
    counts = request.app.state.open_requests
    if counts[person] >= MOST_OPEN:
        raise HTTPException(429, f"You have {MOST_OPEN} streams and waiting requests open. Close some first.")
    counts[person] += 1
    try:
        yield
    finally:
        counts[person] -= 1
