"""One worker for each conversation that has work. It takes turns until there is none."""

import asyncio

from bot.conversations import admission
from bot.conversations.admission import Start, Transcript, Waiting
from bot.conversations.endings import finish
from bot.conversations.progress import Progress
from bot.conversations.services import Services
from bot.conversations.slots import Slots
from bot.conversations.turn import LiveTurn
from bot.conversations.work import work
from bot.domain.people import Speaker
from bot.domain.workers import Workers
from bot.store import turns
from bot.store.signals import StopAsked

CACHED_TRANSCRIPTS = 128


class Runner:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._transcripts: dict[int, Transcript] = {}
        self._live: dict[int, LiveTurn] = {}
        self._early_stops: dict[int, StopAsked] = {}
        self.slots = Slots(services.settings.limits.running_turns)
        self.workers: Workers[int] = Workers("conversation", self._serve)
        self.draining = False
        """Once set, no further turn starts. What is queued stays stored."""

    def stop(self, asked: StopAsked) -> None:
        turn = self._live.get(asked.conversation)
        if turn and turn.record.id == asked.turn:
            turn.interruption.stop(asked.by)
        elif not turn and asked.conversation in self.workers:  # It may be admitted and not yet begun.
            self._early_stops[asked.conversation] = asked

    def forget(self, conversation: int) -> None:
        self._transcripts.pop(conversation, None)

    async def _serve(self, id: int, woken: asyncio.Event) -> None:
        services = self._services
        while not self.draining:
            woken.clear()
            step = await self._admit(id, {})
            if not isinstance(step, Waiting) or not await services.connections.started(step.place):
                return
            async with self.slots.hold(step.holder):
                if self.draining:
                    return
                speakers = {
                    person: await services.people.speaker(person, step.place) for person in step.people
                }
                if isinstance(start := await self._admit(id, speakers), Start):
                    await self._take_turn(start, woken)

    async def _admit(self, id: int, speakers: dict[str, Speaker]) -> Start | Waiting | None:
        services, cached = self._services, self._transcripts.get(id)
        return await services.db.run(
            admission.admit, id, speakers, cached, services.agent.compactor, services.now()
        )

    async def _take_turn(self, start: Start, woken: asyncio.Event) -> None:
        """If even the last commit fails, the worker starts over from the checkpoint, as after a crash."""
        id = start.conversation.id
        self.forget(id)
        turn = self._live[id] = LiveTurn(start, self._services, woken)
        if early := self._early_stops.pop(id, None):
            self.stop(early)
        progress = Progress(turn, self._services)
        try:
            ending = await work(turn, self._services)
            progress.retract()
            await finish(turn, ending, self._services)
        except asyncio.CancelledError:
            self._services.db.send(turns.put_back, turn.record)
            raise
        finally:
            progress.cancel()
            del self._live[id]
        self._transcripts[id] = turn.transcript
        if len(self._transcripts) > CACHED_TRANSCRIPTS:
            self.forget(next(iter(self._transcripts)))
