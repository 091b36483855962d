"""A running turn's record. It gathers what happens, and commits that together with a checkpoint."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from sqlalchemy import Connection

from bot.conversations import personas
from bot.conversations.arriving.starting import Start, Transcript
from bot.conversations.commanding import afresh
from bot.conversations.running.interruption import Interrupted, Interruption
from bot.conversations.services import Services
from bot.domain.chat import Post
from bot.domain.messages import (
    Entry,
    Said,
    Summary,
    ToolCall,
    audience_of,
    trust_floor,
)
from bot.domain.people import Tier, Trust
from bot.store import conversations, log, outbox, turns
from bot.store.turns import Checkpoint, State

Write = Callable[[Connection], object]


class Journal:
    def __init__(self, start: Start, services: Services) -> None:
        conversation = self.conversation = start.conversation
        self.services = services
        self._first = start.transcript.first
        self._committed_to = self._first + len(start.transcript.entries)
        self._new: list[Entry] = []
        self._writes: list[Write] = []
        self._posting = False
        self._summarised = False
        self._allowed_seconds = 60 * services.settings.limits.work_minutes
        self.record = start.turn
        self.speaker = start.turn.speaker
        self.place = conversation.place
        self.resumed = start.resumed
        self.checkpoint = start.turn.checkpoint
        self.entries = list(start.transcript.entries)
        self.floor, self.audience = trust_floor(self.entries), audience_of(self.entries)
        self.bounds = self.checkpoint.bounds
        known = start.turn.persona in services.settings.personas
        self.persona = start.turn.persona if known else personas.of(services.settings, conversation)
        self.workspace = personas.workspace(services.settings, conversation, self.persona)
        if self.bounds.workspace:
            id, era, lasting = self.bounds.workspace
            self.workspace = replace(self.workspace, conversation=id, era=era, lasting=lasting)
        self._saving = asyncio.Lock()
        self.moves = 0
        """How often something has been posted that the draft should stand below."""
        self.interruption = Interruption(self._allowed_seconds - self.checkpoint.worked)
        self.interruption.stopped_by = start.turn.stopped_by

    @property
    def transcript(self) -> Transcript:
        return Transcript(self._first, self.entries, self.conversation.revision)

    @property
    def pending(self) -> Sequence[ToolCall]:
        return self.checkpoint.pending

    @property
    def steps(self) -> int:
        return self.checkpoint.steps

    @property
    def asked(self) -> Sequence[Said]:
        return self.checkpoint.asked

    @property
    def quiet(self) -> bool:
        return self.checkpoint.quiet

    def finish_quietly(self) -> None:
        """End the request once its pending calls are settled, with no answer."""
        self.checkpoint = replace(self.checkpoint, quiet=True)

    def append(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._new.append(entry)
        self.floor = min(self.floor, trust_floor([entry]))
        self.audience = max(self.audience, audience_of([entry]))

    def write(self, write: Write) -> None:
        """Make this part of the next commit."""
        self._writes.append(write)

    def say(self, post: Post) -> None:
        now, self._posting = self.services.now(), True
        self.write(lambda conn: outbox.add(conn, self.conversation.id, post, now))

    def add_summary(self, summary: Summary, replaces: int) -> None:
        del self.entries[:replaces]
        first = self._first = self._first + replaces
        self.append(replace(summary, until=first))
        self._summarised = True
        self.write(lambda conn: conversations.update(conn, self.conversation.id, context_from=first))

    def start_afresh(self, notice: str, keep: Sequence[Said] = ()) -> None:
        id, now = self.conversation.id, self.services.now()
        first = self._first = self._first + len(self.entries)
        self.entries, self.floor, self.audience = [], Trust.OWNER, Tier.GUEST
        self.workspace = replace(self.workspace, era=first)
        self.conversation = replace(self.conversation, era_from=first)
        for said in keep:
            self.append(said)
        self.write(lambda conn: afresh.start(conn, id, first, now))
        self.say(Post(notice))

    def interruptible(self, *, write: bool = False) -> AbstractAsyncContextManager[None]:
        return self.interruption.scope(write=write)

    async def commit(self) -> None:
        if self._new or self._writes:
            await self.save()

    async def save(
        self,
        last: Sequence[Write] = (),
        change: Callable[[Checkpoint], Checkpoint] = lambda checkpoint: checkpoint,
        state: State = State.RUNNING,
        *,
        stopped: bool = False,
    ) -> None:
        """Raises `Interrupted` if a stop came first. Then nothing is written, and `change` is not made.
        Likewise `LeaseLost`, if another replica has taken over.

        Workers go on adding to the turn meanwhile, which the next commit takes.
        """
        async with self._saving:
            worked = self._allowed_seconds - self.interruption.seconds_left
            checkpoint, record = replace(change(self.checkpoint), worked=worked), self.record
            new, writes, posting = self._new[:], self._writes[:], self._posting

            def save(conn: Connection) -> turns.TurnRecord | None:
                if not turns.save(conn, record, state, checkpoint, stopped=stopped):
                    return turns.get(conn, record.id)
                log.append(conn, record.conversation, record.id, self._committed_to, new)
                for write in (*writes, *last):
                    write(conn)
                return None

            if overtaken := await self.services.db.run(save):
                if overtaken.stopped_by is None or stopped:
                    raise RuntimeError(f"Turn {overtaken.id} was changed by someone else")
                self.interruption.stop(overtaken.stopped_by)
                raise Interrupted
            self._committed_to += len(new)
            del self._new[: len(new)], self._writes[: len(writes)]
            self.moves, self._posting = self.moves + posting, self._posting and not posting
            self.checkpoint = change(self.checkpoint)
