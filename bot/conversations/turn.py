"""A running turn. It gathers what happens, and commits that together with a checkpoint."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations import admission, cards
from bot.conversations.admission import Start, Transcript
from bot.conversations.interruption import Interrupted, Interruption
from bot.conversations.reading import Reader
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import File, Post
from bot.domain.messages import Entry, Outcome, Reply, Said, Summary, ToolCall, ToolResult, Usage
from bot.domain.people import Tier
from bot.domain.text import storable
from bot.store import actions, conversations, log, outbox, turns
from bot.store.turns import State
from bot.tools.executor import not_run
from bot.tools.scope import Settled
from bot.tools.workspace import Workspace

Write = Callable[[Connection], object]
_GOOD_ID = re.compile(r"[A-Za-z0-9_-]{9,40}")


class LiveTurn:
    def __init__(self, start: Start, services: Services, woken: asyncio.Event) -> None:
        self._services = services
        self._woken = woken
        self._look_at_queue = start.more
        self._first = start.transcript.first
        self._committed_to = self._first + len(start.transcript.entries)
        self._new: list[Entry] = []
        self._writes: list[Write] = []
        self._usage = start.turn.usage
        self._unknown = set(start.conversation.unknown_calls.split())
        self._summarised = False
        self._allowed_seconds = 60 * services.settings.limits.work_minutes
        self.conversation = start.conversation
        self.record = start.turn
        self.speaker = start.turn.speaker
        self.action = start.action
        self.resumed = start.resumed
        self.entries = list(start.transcript.entries)
        self.checkpoint = start.turn.checkpoint
        self.attended = start.turn.purpose is not turns.Purpose.REPORT
        self.workspace = Workspace(services.settings.data_dir, start.conversation.id)
        self.compaction_wanted = False
        # For its draft: what the model has said since the last steer, and the reply that it is writing.
        self.steers = 0
        self.remarks: list[str] = []
        self.pieces: Sequence[str] = ()
        self.on_answer: Callable[[], None] = lambda: None
        self.interruption = Interruption(self._allowed_seconds - self.checkpoint.worked)
        self.interruption.stopped_by = start.turn.stopped_by

    @property
    def transcript(self) -> Transcript:
        return Transcript(self._first, self.entries)

    @property
    def pending(self) -> Sequence[ToolCall]:
        return self.checkpoint.pending

    @property
    def steps(self) -> int:
        return self.checkpoint.steps

    @property
    def asked(self) -> Sequence[Said]:
        return self.checkpoint.asked

    # The log

    def append(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._new.append(entry)

    def write(self, write: Write) -> None:
        """Make this part of the next commit."""
        self._writes.append(write)

    def count(self, usage: Usage) -> None:
        self._usage += usage
        self.checkpoint = replace(self.checkpoint, steps=self.steps + 1)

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
        self.append(replace(reply, text=storable(reply.text), calls=calls, native=native))
        self.count(reply.usage)
        self.checkpoint = replace(self.checkpoint, pending=calls)

    def _with_sound_ids(self, calls: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
        """Some servers number every reply's calls from zero, and results are matched by id."""
        taken = {call.id for entry in self.entries if isinstance(entry, Reply) for call in entry.calls}
        taken.update(entry.call_id for entry in self.entries if isinstance(entry, ToolResult))
        sound = []
        for call in calls:
            id = call.id if _GOOD_ID.fullmatch(call.id) and call.id not in taken else token_hex(5)[:9]
            taken.add(id)
            sound.append(ToolCall(id, storable(call.name), storable(call.arguments)))
        return tuple(sound)

    def add_summary(self, summary: Summary, replaces: int) -> None:
        del self.entries[:replaces]
        self.append(summary)
        self._summarised = True
        first = self._first = self._first + replaces
        self.write(lambda conn: conversations.update(conn, self.conversation.id, context_from=first))

    async def steer(self) -> None:
        if not (self._woken.is_set() or self._look_at_queue):
            return
        self._woken.clear()
        self._look_at_queue = False
        id, now = self.conversation.id, self._services.now()
        if items := await self._services.db.run(admission.steering, id, self.speaker.person, now):
            async with self.interruptible():
                readings = await Reader(self._services, self.conversation).read(items)
            self.interruption.check()
            self.skip_pending("Skipped, because the speaker has said more.")
            for item in items:
                self.append(said := replace(readings[item].said, speaker=self.speaker))
                self.checkpoint = replace(self.checkpoint, asked=(*self.asked, said))
            self.write(lambda conn: admission.consume(conn, id, readings, now))
            self.steers, self.remarks = self.steers + 1, []
            await self.commit()

    # Calls

    async def clearance(self) -> Tier:
        async with self.interruptible():
            return await self._services.people.clearance(self.conversation.place)

    @property
    def answer(self) -> str:
        return self.action.decision.answer if self.action and self.action.decision else ""

    @property
    def upload_limit(self) -> int:
        return self._services.connections.of(self.conversation.place).upload_limit

    def post(self, file: File) -> None:
        post, now = Post(voice.code(file.name), file=file), self._services.now()
        self.write(lambda conn: outbox.add(conn, self.conversation.id, post, now))

    def is_unknown(self, fingerprint: str) -> bool:
        return fingerprint in self._unknown

    def interruptible(self, *, write: bool = False) -> AbstractAsyncContextManager[None]:
        return self.interruption.scope(write=write)

    async def begin(self, fingerprint: str) -> None:
        self.interruption.check()
        await self._save(State.RUNNING, replace(self.checkpoint, started=fingerprint))

    def settle(self, settled: Settled) -> None:
        result, before, id = settled.result, self.checkpoint, self.conversation.id
        notices = before.notices
        if result.outcome is Outcome.UNKNOWN and (warning := settled.notice):
            now = self._services.now()
            self.write(lambda conn: outbox.say(conn, id, warning, now))
        elif settled.notice and settled.notice not in notices:
            notices = (*notices, settled.notice)
        if before.started:
            self._remember(before.started, unknown=result.outcome is Outcome.UNKNOWN)
        if whole := settled.whole:
            self.write(lambda conn: log.keep_result(conn, id, result.call_id, whole))
        if (action := self.approval) and result.call_id == action.call.call_id:
            self.write(lambda conn: cards.show(conn, action, result.outcome))
        self.append(result)
        self.checkpoint = replace(
            before,
            pending=tuple(call for call in before.pending if call.id != result.call_id),
            started=None,
            ran=(*before.ran, settled.ran) if settled.ran else before.ran,
            notices=notices,
        )
        if result.outcome is Outcome.UNKNOWN:
            self.skip_pending("Skipped, because the outcome of the call before it is unknown.")

    @property
    def approval(self) -> actions.Action | None:
        return self.action if self.action and self.action.state is actions.State.APPROVED else None

    def skip_pending(self, why: str) -> None:
        for call in self.pending:
            self.settle(not_run(call, why))

    def _remember(self, fingerprint: str, *, unknown: bool) -> None:
        if unknown != (fingerprint in self._unknown):
            self._unknown ^= {fingerprint}
            calls = " ".join(sorted(self._unknown))
            self.write(lambda conn: conversations.update(conn, self.conversation.id, unknown_calls=calls))

    async def read_result(self, call_id: str, offset: int, length: int) -> tuple[str, int] | None:
        return await self._services.db.run(log.read_result, self.conversation.id, call_id, offset, length)

    def request_compaction(self) -> bool:
        self.compaction_wanted = not self._summarised and self._services.agent.compactor.is_worth_it(
            self.entries
        )
        return self.compaction_wanted

    # Commits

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
            if not turns.save(conn, self.record, state, checkpoint, self._usage, stopped=stopped):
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
        self._new, self._writes, self.checkpoint = [], [], checkpoint
