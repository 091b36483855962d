"""A running turn's record. It gathers what happens, and commits that together with a checkpoint."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from sqlalchemy import Connection

from bot.conversations import afresh
from bot.conversations.admission import Start, Transcript
from bot.conversations.interruption import Interrupted, Interruption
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
from bot.store.turns import State
from bot.tools.workspace import Workspace

Write = Callable[[Connection], object]


class Journal:
    def __init__(self, start: Start, services: Services) -> None:
        conversation = self.conversation = start.conversation
        self._services = services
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
        self.floor, self._audience = trust_floor(self.entries), audience_of(self.entries)
        self.workspace = Workspace(services.settings.data_dir, conversation.id, conversation.era_from)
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

    def append(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._new.append(entry)
        self.floor = min(self.floor, trust_floor([entry]))
        self._audience = max(self._audience, audience_of([entry]))

    def write(self, write: Write) -> None:
        """Make this part of the next commit."""
        self._writes.append(write)

    def _say(self, post: Post) -> None:
        now, self._posting = self._services.now(), True
        self.write(lambda conn: outbox.add(conn, self.conversation.id, post, now))

    def add_summary(self, summary: Summary, replaces: int) -> None:
        del self.entries[:replaces]
        first = self._first = self._first + replaces
        self.append(replace(summary, until=first))
        self._summarised = True
        self.write(lambda conn: conversations.update(conn, self.conversation.id, context_from=first))

    def start_afresh(self, notice: str, keep: Sequence[Said] = ()) -> None:
        id, now = self.conversation.id, self._services.now()
        first = self._first = self._first + len(self.entries)
        self.entries, self.floor, self._audience = [], Trust.OWNER, Tier.GUEST
        self.workspace = replace(self.workspace, era=first)
        self.conversation = replace(self.conversation, era_from=first)
        for said in keep:
            self.append(said)
        self.write(lambda conn: afresh.start(conn, id, first, now))
        self._say(Post(notice))

    def interruptible(self, *, write: bool = False) -> AbstractAsyncContextManager[None]:
        return self.interruption.scope(write=write)

    async def commit(self) -> None:
        if self._new or self._writes:
            await self._save(State.RUNNING, self.checkpoint)

    async def end(self, state: State, writes: Sequence[Write], *, stopped: bool = False) -> None:
        """Raises `Interrupted`, with nothing written, if a stop came first."""
        await self._save(state, self.checkpoint, writes, stopped=stopped)

    async def _save(
        self, state: State, checkpoint: turns.Checkpoint, last: Sequence[Write] = (), *, stopped: bool = False
    ) -> None:
        checkpoint = replace(checkpoint, worked=self._allowed_seconds - self.interruption.seconds_left)

        def save(conn: Connection) -> turns.TurnRecord | None:
            if not turns.save(conn, self.record, state, checkpoint, stopped=stopped):
                return turns.get(conn, self.record.id)
            log.append(conn, self.conversation.id, self.record.id, self._committed_to, self._new)
            for write in (*self._writes, *last):
                write(conn)
            return None

        if overtaken := await self._services.db.run(save):
            if overtaken.stopped_by is None or stopped:
                raise RuntimeError(f"Turn {overtaken.id} was changed by someone else")
            self.interruption.stopped_by = overtaken.stopped_by
            raise Interrupted
        self._committed_to += len(self._new)
        self.moves, self._posting = self.moves + self._posting, False
        self._new, self._writes, self.checkpoint = [], [], checkpoint
