"""One worker for each conversation that has work. It takes turns until there is none."""

import asyncio
from collections.abc import Sequence
from typing import cast

from sqlalchemy import Connection

from bot.conversations.arriving import admission
from bot.conversations.arriving.admission import Waiting
from bot.conversations.arriving.reading import Reader, Reading
from bot.conversations.arriving.signs import Signs
from bot.conversations.arriving.starting import Known, Start, Transcript
from bot.conversations.running.endings import finish
from bot.conversations.running.interruption import Interrupted
from bot.conversations.running.progress import Progress
from bot.conversations.running.slots import Slots
from bot.conversations.running.turn import LiveTurn
from bot.conversations.running.work import Over, work
from bot.conversations.services import Services
from bot.domain.workers import Workers
from bot.store import inbox, turns
from bot.store.conversations import Conversation
from bot.store.inbox import Item
from bot.store.signals import DraftSent, StopAsked

CACHED_TRANSCRIPTS = 128
RECHECK_SECONDS = 0.25


class Runner:
    def __init__(self, services: Services, signs: Signs) -> None:
        self._services = services
        self._signs = signs
        self._progress: dict[int, Progress] = {}
        self._transcripts: dict[int, Transcript] = {}
        self._openings: dict[int, Waiting] = {}
        self._live: dict[int, LiveTurn] = {}
        self._early_stops: dict[int, StopAsked] = {}
        self.slots = Slots(services.settings.limits.running_turns)
        self.workers: Workers[int] = Workers("conversation", self._serve)
        self.draining = False
        """Once set, no further turn starts. What is queued stays stored."""

    @property
    def _open(self) -> bool:
        return not (self.draining or self._services.budgets.paused)

    def stop(self, asked: StopAsked) -> None:
        turn = self._live.get(asked.conversation)
        if turn and turn.record.id == asked.turn:
            if turn.interruption.stopped_by is None:  # Hearing it again must not lengthen a write's grace.
                turn.interruption.stop(asked.by)
        elif not turn and asked.conversation in self.workers:  # It may be admitted and not yet begun.
            self._early_stops[asked.conversation] = asked

    def next_in_line(self, conversation: Conversation, item: Item) -> None:
        """It takes no look at the queue to say what must be looked up for this."""
        if self._open and item.source:
            self._openings[conversation.id] = Waiting(
                conversation, item.person, items=[item], asking=item.source.ref
            )

    def follows_up(self, conversation: Conversation, person: str) -> None:
        """Nor for the turn after a card, unless another is under way."""
        if self._open and conversation.id not in self._live:
            self._openings[conversation.id] = Waiting(conversation, holder=person, person=person)

    def forget(self, conversation: int) -> None:
        self._transcripts.pop(conversation, None)

    def draft_sent(self, sent: DraftSent) -> None:
        if progress := self._progress.get(sent.conversation):
            progress.sent(sent)

    async def _serve(self, id: int, woken: asyncio.Event) -> None:
        while self._open:
            woken.clear()
            step = self._openings.pop(id, None) or await self._admit(id, Known())
            if not isinstance(step, Waiting):
                return
            if not await self._services.connections.started(step.conversation.place):
                return
            async with self.slots.hold(step.holder):
                if not await self._use_slot(step, woken):
                    return

    async def _use_slot(self, step: Waiting, woken: asyncio.Event) -> bool:
        """Returns whether to look at the queue again."""
        seen = step.asking and self._signs.seen_soon(step.conversation, step.asking)
        try:
            start = await self._prepare(step)
            return not start or await self._take_turn(start, woken)
        finally:
            if seen:
                seen.cancel()

    async def _prepare(self, first: Waiting) -> Start | None:
        """Look things up until the queue, which may change meanwhile, yields a turn for the slot's holder."""
        conversation, known = first.conversation, Known()
        reader, step = Reader(self._services, conversation), cast(Start | Waiting | None, first)
        while isinstance(step, Waiting) and step.holder == first.holder and self._open:
            if step.conversation.era_from != conversation.era_from:  # A `!new` has changed the workspace.
                break
            if step.person:
                known.speakers[step.person] = await self._services.people.speaker(
                    step.person, conversation.place
                )
            known.readings |= await self._read(reader, conversation.id, step.items)
            if step.before:
                known.earlier = await reader.earlier(step.before)
            step = await self._admit(conversation.id, known)
        reader.tidy(step.transcript.entries if isinstance(step, Start) else ())
        return step if isinstance(step, Start) else None

    async def _read(self, reader: Reader, id: int, items: Sequence[Item]) -> dict[Item, Reading]:
        """Files can take minutes, so a stop or a deletion ends the reading."""
        if not any(item.source and item.source.attachments for item in items):
            return await reader.read(items)
        async with asyncio.TaskGroup() as group:
            reading = group.create_task(reader.read(items), name=f"reading {id}")
            while not (await asyncio.wait([reading], timeout=RECHECK_SECONDS))[0]:
                if not set(items) <= set(await self._services.db.run(inbox.queue, id)):
                    reading.cancel()
        return {} if reading.cancelled() else reading.result()

    async def _admit(self, id: int, known: Known) -> Start | Waiting | None:
        return await self._services.db.run(self._next, id, known, self._transcripts.get(id))

    def _next(
        self, conn: Connection, id: int, known: Known, cached: Transcript | None
    ) -> Start | Waiting | None:
        return admission.admit(conn, id, known, cached, self._services, self._services.now())

    async def _take_turn(self, start: Start, woken: asyncio.Event) -> bool:
        """Returns whether work may be waiting that will not wake the worker.

        If even the last commit fails, the worker starts over from the checkpoint, as after a crash.
        """
        id = start.conversation.id
        self.forget(id)
        turn = self._live[id] = LiveTurn(start, self._services, woken)
        if early := self._early_stops.pop(id, None):
            self.stop(early)
        progress = self._progress[id] = Progress(turn, self._services)
        try:
            ending = await work(turn, self._services)
            draft = await progress.end()
            if ending is Over.PAUSED:
                await _put_back(turn, self._services)
            else:
                await finish(turn, ending, draft, self._services)
        except asyncio.CancelledError:
            self._services.db.send(turns.put_back, turn.record)
            raise
        finally:
            progress.close()
            del self._live[id], self._progress[id]
        self._transcripts[id] = turn.transcript
        if len(self._transcripts) > CACHED_TRANSCRIPTS:
            self.forget(next(iter(self._transcripts)))
        return turn.saw_queue or start.more


async def _put_back(turn: LiveTurn, services: Services) -> None:
    try:
        await turn.commit()
    except Interrupted:
        await finish(turn, Over.INTERRUPTED, None, services)
    else:
        await services.db.run(turns.put_back, turn.record)
