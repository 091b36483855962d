"""The agent loop. It knows no SQL and no platform."""

import logging
from dataclasses import dataclass

from bot.agent import prompt
from bot.agent.compaction import Compactor
from bot.agent.turn import Turn
from bot.domain.messages import Reply
from bot.domain.model import Fault, ModelError, ModelRequest
from bot.providers.models import PricedModel
from bot.tools.executor import Executor, Held

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class OutOfSteps:
    pass


@dataclass(frozen=True, slots=True)
class Quiet:
    pass


class Agent:
    def __init__(self, model: PricedModel, executor: Executor, instructions: str, steps: int) -> None:
        self._system = prompt.system_prompt(instructions)
        self._steps = steps
        self.model = model
        self.executor = executor
        self.compactor = Compactor(model, f"{self._system}{executor.catalog.specs}")

    async def settle(self, turn: Turn) -> Held | None:
        """Give the pending calls their results, or hold one."""
        while turn.pending:
            await turn.steer()
            if turn.pending and (held := await self.executor.advance(turn.pending, turn)):
                return held
        return None

    async def run(self, turn: Turn) -> Reply | Held | OutOfSteps | Quiet:
        """Raises `ModelError`, or whatever the turn raises when it is interrupted."""
        while True:
            if held := await self.settle(turn):
                return held
            if turn.quiet:
                return Quiet()
            if turn.steps >= self._steps:
                return OutOfSteps()
            await turn.steer()
            await turn.commit()
            await self._make_room(turn)
            reply = await self._ask(turn)
            turn.add_reply(reply)
            if not reply.calls:
                return reply

    async def _make_room(self, turn: Turn) -> None:
        if turn.compaction_wanted or self.compactor.is_due(turn.entries):
            turn.compaction_wanted = False
            try:
                await self.compactor.compact(turn)
            except ModelError as error:
                log.warning("Going on without a summary, as the context may still fit: %s", error)

    async def _ask(self, turn: Turn) -> Reply:
        """On a context error, summarise all but the latest entries, and then those too."""
        shrinks = [True, False]
        while True:
            messages = prompt.messages(turn.entries, turn.workspace.data_dir)
            request = ModelRequest(
                self._system, messages, self.executor.catalog.specs, turn.on_text, turn.thinking
            )
            try:
                return await turn.ask(self.model, request, lambda: self.compactor.size(turn.entries))
            except ModelError as error:
                if error.fault is not Fault.TOO_LONG or not shrinks:
                    raise
            await self.compactor.compact(turn, keep_tail=shrinks.pop(0))
