"""The calls in flight on one connection: their clocks, and whose question a server is asking."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from mcp import types

from bot.tools.mcp import forms
from bot.tools.scope import Scope

_UNCLEAR = "Nobody was asked, as it is unclear whose call this question belongs to. Try again later."


@dataclass(slots=True, eq=False)
class Call:
    scope: Scope
    status: int | None = None
    """Of the latest HTTP answer to it."""
    clock: asyncio.Timeout | None = None
    """None once it is over."""
    question: asyncio.Task[types.ElicitResult] | None = None

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        count = f"{progress:g} of {total:g}" if total else f"{progress:g}"
        self.scope.show_progress(f"{message[:200]} ({count})" if message else count)

    @contextmanager
    def paused(self) -> Iterator[None]:
        loop, clock = asyncio.get_running_loop(), self.clock
        if not clock or clock.expired() or (deadline := clock.when()) is None:
            yield
            return
        left = deadline - loop.time()
        clock.reschedule(None)
        try:
            yield
        finally:
            if self.clock:
                clock.reschedule(loop.time() + left)


CURRENT: ContextVar[Call | None] = ContextVar("mcp_call", default=None)
"""The SDK carries it to whatever arrives as part of a call's own answer."""


class Calls:
    def __init__(self, server: str, seconds: float) -> None:
        self._server, self._seconds = server, seconds
        self.running: set[Call] = set()
        self._abandoned: dict[tuple[int, str], float] = {}
        """Until when the server may still be working, and asking, for someone who gave up."""

    @asynccontextmanager
    async def timed(self, call: Call) -> AsyncIterator[None]:
        """Raises `TimeoutError`. The SDK's own timeout would go on running while a person thinks."""
        self.running.add(call)
        token = CURRENT.set(call)
        try:
            async with asyncio.timeout(self._seconds) as call.clock:
                yield
        except (TimeoutError, asyncio.CancelledError):
            self._abandoned = {**self._lingering(), _asker(call): time.monotonic() + max(self._seconds, 60)}
            raise
        finally:
            CURRENT.reset(token)
            self.running.remove(call)
            call.clock = None
            if call.question:
                call.question.cancel()

    async def elicit(
        self, context: object, params: types.ElicitRequestParams
    ) -> types.ElicitResult | types.ErrorData:
        if not isinstance(params, types.ElicitRequestFormParams):
            return types.ElicitResult(action="decline")
        if not (calls := self._behind_question()):
            return types.ErrorData(code=types.INVALID_REQUEST, message=_UNCLEAR)
        call = calls[-1]
        while call.question and not call.question.done():
            await asyncio.wait([call.question])
        if not call.clock:
            return types.ElicitResult(action="cancel")
        # A task, so that the call's end withdraws the card.
        question = call.question = asyncio.create_task(
            forms.fill(call.scope, self._server, params), name=f"mcp {self._server} question"
        )
        with ExitStack() as stack:
            stack.callback(question.cancel)
            for waiting in calls:
                stack.enter_context(waiting.paused())
            await asyncio.wait([question])
        return types.ElicitResult(action="cancel") if question.cancelled() else question.result()

    def _behind_question(self) -> list[Call]:
        """Older servers on stdio do not say which call asks. Then every candidate must be one person's."""
        if call := CURRENT.get():
            return [call]
        return list(self.running) if len({*map(_asker, self.running), *self._lingering()}) == 1 else []

    def _lingering(self) -> dict[tuple[int, str], float]:
        return {asker: until for asker, until in self._abandoned.items() if until > time.monotonic()}


def _asker(call: Call) -> tuple[int, str]:
    info = call.scope.info
    return info.conversation, info.speaker.person
