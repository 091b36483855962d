"""Marks on people's messages. Like all progress, they may be dropped."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from bot.conversations.services import Services
from bot.domain.channel import Call, TryLater
from bot.domain.chat import MessageRef, Sign
from bot.domain.workers import Workers
from bot.store.conversations import Conversation

log = logging.getLogger(__name__)

SEEN_AFTER_SECONDS = 0.2
"""An answer that comes sooner is its own sign."""
BUSY_SECONDS = 0.7
"""A thread that takes longer to open has waited for a rate limit, which answers need more."""


class Signs:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.workers: Workers[Callable[[], Awaitable[None]]] = Workers("sign", self._show)

    def mark(self, place: str, ref: MessageRef, sign: Sign) -> None:
        self.workers.wake(partial(self._services.connections.of(place).mark, ref, sign))

    def seen_soon(self, conversation: Conversation, ref: MessageRef) -> asyncio.TimerHandle:
        show = partial(self._seen, conversation, ref)
        return asyncio.get_running_loop().call_later(SEEN_AFTER_SECONDS, self.workers.wake, show)

    async def _seen(self, conversation: Conversation, ref: MessageRef) -> None:
        thread = conversation.address
        channel, pacer = self._services.connections.of(thread.place), self._services.pacer
        clock = asyncio.get_running_loop().time
        began = clock()
        await channel.open(thread, conversation.title)  # The answer needs it in any case.
        if clock() - began > BUSY_SECONDS:
            return
        if pacer.take(allowances := channel.live.allowances(Call.SEEN, thread)):
            try:
                await channel.live.seen(thread, ref)
            except TryLater as later:
                pacer.pause(allowances, later.seconds)

    async def _show(self, show: Callable[[], Awaitable[None]], _woken: asyncio.Event) -> None:
        try:
            await show()
        except Exception as error:  # noqa: BLE001 - nothing depends on a sign
            log.debug("A sign was dropped: %r", error)
