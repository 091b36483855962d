"""A running turn as the agent loop sees it."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from secrets import token_hex

from bot.conversations.arriving import admission
from bot.conversations.arriving.reading import Reader
from bot.conversations.arriving.starting import Start, consume
from bot.conversations.running.calls import Calls
from bot.conversations.running.interruption import Interrupted
from bot.conversations.services import Services
from bot.domain.events import ModelCalled
from bot.domain.messages import (
    Reply,
    ToolCall,
    ToolResult,
    Usage,
)
from bot.domain.model import ModelRequest, Thinking
from bot.domain.people import Tier
from bot.domain.text import storable
from bot.providers.models import PricedModel
from bot.tools.finding import unwrapped
from bot.tools.skills import Skills

_LIKELY_OUTPUT = 1000
_GOOD_ID = re.compile(r"[A-Za-z0-9_-]{9,40}")


def fresh_id() -> str:
    return token_hex(5)[:9]


class LiveTurn(Calls):
    def __init__(
        self,
        start: Start,
        services: Services,
        woken: asyncio.Event,
        within: tuple[str, ...] | None = None,
        skills: Skills | None = None,
    ) -> None:
        super().__init__(start, services, within, skills)
        self.thinking: Thinking | None = None
        self.call_ids: set[str] = set()
        """Those that this turn and its workers have given out."""
        self.asking = 0
        """Model calls under way, of which workers can have several."""
        self._woken = woken
        self._look_at_queue = start.more
        self.saw_queue = False
        # For its draft: what the model has said since the last steer, and the reply that it is writing.
        self.remarks: list[str] = []
        self.pieces: Sequence[str] = ()
        self.on_answer: Callable[[], None] = lambda: None

    async def ask(self, model: PricedModel, request: ModelRequest, tokens: Callable[[], int]) -> Reply:
        services, sent = self.services, tokens()
        reserved = self._cost(model, Usage(sent, _LIKELY_OUTPUT))
        self.asking += 1
        try:
            async with self.interruptible():
                await services.budgets.reserve(self.record, services.settings, reserved)
            try:
                reply = await self._complete(model, request, sent)
            finally:
                services.budgets.release(self.record, reserved)
        finally:
            self.asking -= 1
        self.checkpoint = replace(self.checkpoint, steps=self.steps + 1)
        await self._check_audience()  # Someone may have joined while it wrote.
        return reply

    async def _complete(self, model: PricedModel, request: ModelRequest, sent: int) -> Reply:
        await self._check()
        self.interruption.check()
        began = time.monotonic()
        try:
            async with self.interruptible():
                reply = await model.api.complete(request)
        except (Interrupted, asyncio.CancelledError):  # The provider bills it all the same.
            self._charge(model, Usage(sent, sum(map(len, self.pieces)) // 4), began)
            raise
        written = len(reply.text) + sum(len(call.arguments) for call in reply.calls)
        self._charge(
            model, reply.usage if reply.usage.total else Usage(sent, written // 4), began, reply.fallback
        )
        return reply

    def _cost(self, model: PricedModel, usage: Usage, fallback: str | None = None) -> float:
        return model.prices.cost(usage, fallback, self.services.settings.limits.unpriced_tokens_per_dollar)

    def _charge(self, model: PricedModel, usage: Usage, began: float, fallback: str | None = None) -> None:
        record, dollars = self.record, self._cost(model, usage, fallback)
        self.services.budgets.charge(record.payer, record.persona, dollars)
        self.record = replace(record, usage=record.usage + usage, dollars=record.dollars + dollars)
        self.services.observe(
            lambda: ModelCalled(self.info, fallback or model.name, usage, dollars, time.monotonic() - began)
        )

    def on_text(self, pieces: Sequence[str]) -> None:
        if not self.pieces:
            self.on_answer()
        self.pieces = pieces

    def add_reply(self, reply: Reply) -> None:
        if (text := self.services.clean(reply.text)) != reply.text:
            reply = replace(reply, text=text)
        if reply.calls:
            self.remarks += filter(str.strip, ["".join(self.pieces)])
            self.pieces = ()
            if (calls := self._with_sound_ids(reply.calls)) != reply.calls:
                reply = replace(reply, calls=calls, native=None)  # Signed blocks may name the provider's ids.
            self.checkpoint = replace(self.checkpoint, pending=tuple(map(unwrapped, calls)))
        self.append(reply)

    def _with_sound_ids(self, calls: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
        """Some servers number every reply's calls from zero, and results are matched by id."""
        taken = {call.id for entry in self.entries if isinstance(entry, Reply) for call in entry.calls}
        taken.update(entry.call_id for entry in self.entries if isinstance(entry, ToolResult))
        taken.update(held.call_id for held in (self.action.calls if self.action else ()))
        taken.update(self.call_ids)
        sound = []
        for call in calls:
            id = call.id if _GOOD_ID.fullmatch(call.id) and call.id not in taken else fresh_id()
            taken.add(id)
            self.call_ids.add(id)
            sound.append(ToolCall(id, storable(call.name), storable(call.arguments)))
        return tuple(sound)

    async def steer(self) -> None:
        if not (self._woken.is_set() or self._look_at_queue):
            return
        self._woken.clear()
        self._look_at_queue, self.saw_queue = False, True
        id, now = self.conversation.id, self.services.now()
        person, others = self.speaker.person, self.services.settings.personas.keys() - {self.persona}
        if items := await self.services.db.run(admission.steering, id, person, self.bounds, now, others):
            reader = Reader(self.services, self.conversation)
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
                    self.checkpoint = replace(self.checkpoint, asked=(*self.asked, said), quiet=False)
            self.write(lambda conn: consume(conn, id, readings, now))
            self._posting, self.remarks = True, []
            await self.commit()
