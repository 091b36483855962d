"""A running turn as the agent loop sees it."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from secrets import token_hex

from bot.conversations import admission
from bot.conversations.admission import Start
from bot.conversations.calls import Calls
from bot.conversations.interruption import Interrupted
from bot.conversations.reading import Reader
from bot.conversations.services import Services
from bot.domain.messages import (
    Reply,
    ToolCall,
    ToolResult,
    Usage,
)
from bot.domain.model import Model, ModelRequest
from bot.domain.people import Tier
from bot.domain.text import storable

_LIKELY_OUTPUT = 1000
_GOOD_ID = re.compile(r"[A-Za-z0-9_-]{9,40}")


class LiveTurn(Calls):
    def __init__(self, start: Start, services: Services, woken: asyncio.Event) -> None:
        super().__init__(start, services)
        self._woken = woken
        self._look_at_queue = start.more
        self.saw_queue = False
        # For its draft: what the model has said since the last steer, and the reply that it is writing.
        self.remarks: list[str] = []
        self.pieces: Sequence[str] = ()
        self.on_answer: Callable[[], None] = lambda: None

    async def ask(self, model: Model, request: ModelRequest, tokens: Callable[[], int]) -> Reply:
        services, sent = self._services, tokens()
        payer, limits = self.record.payer, services.settings.limits
        reserved = self._cost(Usage(sent, _LIKELY_OUTPUT))
        async with self.interruptible():
            await services.budgets.reserve(payer, self.speaker.tier, limits, reserved)
        try:
            reply = await self._complete(model, request, sent)
        finally:
            services.budgets.release(payer, reserved)
        self.checkpoint = replace(self.checkpoint, steps=self.steps + 1)
        await self._check_audience()  # Someone may have joined while it wrote.
        return reply

    async def _complete(self, model: Model, request: ModelRequest, sent: int) -> Reply:
        await self._check()
        self.interruption.check()
        try:
            async with self.interruptible():
                reply = await model.complete(request)
        except (Interrupted, asyncio.CancelledError):  # The provider bills it all the same.
            self._charge(Usage(sent, sum(map(len, self.pieces)) // 4))
            raise
        written = len(reply.text) + sum(len(call.arguments) for call in reply.calls)
        self._charge(reply.usage if reply.usage.total else Usage(sent, written // 4), reply.fallback)
        return reply

    def _cost(self, usage: Usage, fallback: str | None = None) -> float:
        per_dollar = self._services.settings.limits.unpriced_tokens_per_dollar
        return self._services.budgets.prices.cost(usage, fallback, per_dollar)

    def _charge(self, usage: Usage, fallback: str | None = None) -> None:
        record, dollars = self.record, self._cost(usage, fallback)
        self._services.budgets.charge(record.payer, dollars)
        self.record = replace(record, usage=record.usage + usage, dollars=record.dollars + dollars)

    def on_text(self, pieces: Sequence[str]) -> None:
        if not self.pieces:
            self.on_answer()
        self.pieces = pieces

    def add_reply(self, reply: Reply) -> None:
        if reply.calls:
            self.remarks += filter(str.strip, ["".join(self.pieces)])
            self.pieces = ()
        calls = self._with_sound_ids(reply.calls) if reply.calls else ()
        # Signed blocks may name the provider's own ids.
        native = reply.native if calls == reply.calls else None
        self.append(replace(reply, text=self._services.clean(reply.text), calls=calls, native=native))
        self.checkpoint = replace(self.checkpoint, pending=calls)

    def _with_sound_ids(self, calls: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
        """Some servers number every reply's calls from zero, and results are matched by id."""
        taken = {call.id for entry in self.entries if isinstance(entry, Reply) for call in entry.calls}
        taken.update(entry.call_id for entry in self.entries if isinstance(entry, ToolResult))
        taken.update(held.call_id for held in (self.action.calls if self.action else ()))
        sound = []
        for call in calls:
            id = call.id if _GOOD_ID.fullmatch(call.id) and call.id not in taken else token_hex(5)[:9]
            taken.add(id)
            sound.append(ToolCall(id, storable(call.name), storable(call.arguments)))
        return tuple(sound)

    async def steer(self) -> None:
        if not (self._woken.is_set() or self._look_at_queue):
            return
        self._woken.clear()
        self._look_at_queue, self.saw_queue = False, True
        id, now = self.conversation.id, self._services.now()
        if items := await self._services.db.run(admission.steering, id, self.speaker.person, now):
            reader = Reader(self._services, self.conversation)
            try:
                async with self.interruptible():
                    readings = await reader.read(items)
                self.interruption.check()
            except Interrupted:
                reader.tidy(())
                raise
            self.skip_pending("Skipped, because the speaker has said more.")
            for said in (readings[item].said for item in items):
                if said.speaker.tier is not Tier.BLOCKED:
                    self.append(said)
                if not said.overheard:
                    self.checkpoint = replace(self.checkpoint, asked=(*self.asked, said))
            self.write(lambda conn: admission.consume(conn, id, readings, now))
            self._posting, self.remarks = True, []
            await self.commit()
