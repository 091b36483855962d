"""A running turn. It gathers what happens, and commits that together with a checkpoint."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from secrets import token_hex
from typing import Any

from sqlalchemy import Connection

from bot.conversations import admission, afresh, cards, granting
from bot.conversations.admission import Start, Transcript
from bot.conversations.budgets import Paused
from bot.conversations.interruption import Interrupted, Interruption
from bot.conversations.reading import Reader
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import File, Post
from bot.domain.messages import (
    Entry,
    Outcome,
    Reply,
    Said,
    Summary,
    ToolCall,
    ToolResult,
    Usage,
    audience_of,
    trust_floor,
)
from bot.domain.model import Model, ModelRequest
from bot.domain.people import Tier, Trust
from bot.domain.text import storable
from bot.domain.tools import HeldCall
from bot.policy import Policy
from bot.store import actions, audit, conversations, log, outbox, turns
from bot.store.audit import Kind
from bot.store.turns import State
from bot.tools.catalog import digest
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
        self.workspace = Workspace(
            services.settings.data_dir, start.conversation.id, start.conversation.era_from
        )
        self.place = start.conversation.place
        self.floor, self._audience = trust_floor(self.entries), audience_of(self.entries)
        self.compaction_wanted = False
        # For its draft: what the model has said since the last steer, and the reply that it is writing.
        self.moves = 0
        """How often something has been posted that the draft should stand below."""
        self._posting = False
        self.remarks: list[str] = []
        self.pieces: Sequence[str] = ()
        self.on_answer: Callable[[], None] = lambda: None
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

    # The log

    def append(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._new.append(entry)
        self.floor = min(self.floor, trust_floor([entry]))
        self._audience = max(self._audience, audience_of([entry]))

    def write(self, write: Write) -> None:
        """Make this part of the next commit."""
        self._writes.append(write)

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

    # The model

    async def ask(self, model: Model, request: ModelRequest, tokens: Callable[[], int]) -> Reply:
        services = self._services
        services.budgets.check(self.record.payer, self.speaker.tier, services.settings.limits)
        await self._check()
        self.interruption.check()
        try:
            async with self.interruptible():
                reply = await model.complete(request)
        except (Interrupted, asyncio.CancelledError):  # The provider bills it all the same.
            self._charge(Usage(input=tokens()), None)
            raise
        guess = None if reply.usage.total else Usage(tokens(), len(reply.text) // 4)
        self._charge(guess or reply.usage, reply.fallback)
        self.checkpoint = replace(self.checkpoint, steps=self.steps + 1)
        await self._check_audience()  # Someone may have joined while it wrote.
        return reply

    def _charge(self, usage: Usage, fallback: str | None) -> None:
        budgets, record = self._services.budgets, self.record
        dollars = budgets.prices.cost(
            usage, fallback, self._services.settings.limits.unpriced_tokens_per_dollar
        )
        budgets.charge(record.payer, dollars)
        self.record = replace(record, usage=record.usage + usage, dollars=record.dollars + dollars)

    async def _check(self) -> None:
        if self._services.budgets.paused:
            raise Paused
        await self._check_audience()

    async def _check_audience(self) -> None:
        """A failed look-up fails the turn, rather than costing the conversation its context."""
        if self._audience > Tier.GUEST:
            async with self.interruptible():
                if await self._services.people.known_clearance(self.place) < self._audience:
                    raise afresh.Exposed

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
        first = self._first = self._first + replaces
        self.append(replace(summary, until=first))
        self._summarised = True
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
            for said in (readings[item].said for item in items):
                if said.speaker.tier is not Tier.BLOCKED:
                    self.append(said)
                if not said.overheard:
                    self.checkpoint = replace(self.checkpoint, asked=(*self.asked, said))
            self.write(lambda conn: admission.consume(conn, id, readings, now))
            self._posting, self.remarks = True, []
            await self.commit()

    # Calls

    @property
    def policy(self) -> Policy:
        return self._services.policy

    async def granted_by(self, call: HeldCall) -> str | None:
        grant = await granting.covering(
            self._services, self.conversation.id, call, self.speaker.person, self.floor
        )
        return grant.decision.by.person if grant else None

    async def is_waiting(self, call: HeldCall) -> bool:
        waiting = await self._services.db.run(actions.pending, self.conversation.id)
        return digest(call.tool, call.arguments) in {
            digest(held.tool, held.arguments)
            for action in waiting
            for held in action.calls
            if not held.is_question
        }

    async def clearance(self) -> Tier:
        await self._check()
        async with self.interruptible():
            return await self._services.people.clearance(self.conversation.place)

    @property
    def answer(self) -> str:
        return self.action.decision.answer if self.action and self.action.decision else ""

    @property
    def upload_limit(self) -> int:
        return self._services.connections.of(self.conversation.place).upload_limit

    def post(self, file: File) -> None:
        post = Post(voice.code(file.name), file=file)
        if self.conversation.thread is None:  # The report goes first, since it opens the thread.
            self.checkpoint = replace(self.checkpoint, files=(*self.checkpoint.files, post))
        else:
            self._say(post)

    def _say(self, post: Post) -> None:
        now, self._posting = self._services.now(), True
        self.write(lambda conn: outbox.add(conn, self.conversation.id, post, now))

    def is_unknown(self, fingerprint: str) -> bool:
        return fingerprint in self._unknown

    def interruptible(self, *, write: bool = False) -> AbstractAsyncContextManager[None]:
        return self.interruption.scope(write=write)

    async def begin(self, fingerprint: str, about: Mapping[str, Any] | None) -> None:
        self.interruption.check()
        call = self.pending[0]
        started = [self._audit(Kind.STARTED, call.id, call.name, about)] if about else []
        await self._save(State.RUNNING, replace(self.checkpoint, started=fingerprint), started)

    def _audit(self, kind: Kind, call: str, name: str, about: Mapping[str, Any]) -> Write:
        tool, card = self._services.agent.executor.catalog.called(name), self._card_of(call)
        content = {**about, **cards.audit_of(self.speaker)}
        entry = audit.Entry(
            self._services.now(),
            kind,
            self.speaker.person,
            self.conversation.id,
            tool.name if tool else None,
            card.id if card else None,
            call,
            content,
        )
        return lambda conn: audit.record(conn, entry)

    def _card_of(self, call: str) -> actions.Action | None:
        return (
            self.action if self.action and any(held.call_id == call for held in self.action.calls) else None
        )

    def settle(self, settled: Settled) -> None:
        result, before, id = settled.result, self.checkpoint, self.conversation.id
        notices = before.notices
        if result.outcome is Outcome.UNKNOWN and (warning := settled.notice):
            self._say(Post(warning))
        elif settled.notice and settled.notice not in notices:
            notices = (*notices, settled.notice)
        if before.started:
            self._remember(before.started, unknown=result.outcome is Outcome.UNKNOWN)
        if whole := settled.whole:
            self.write(lambda conn: log.keep_result(conn, id, result.call_id, whole))
        about = (
            {"reason": self._services.clean(result.text[:300])} if settled.about is None else settled.about
        )
        self.write(
            self._audit(
                Kind.REFUSED if settled.refusal else Kind(result.outcome), result.call_id, result.name, about
            )
        )
        self._log_result(result)
        self.checkpoint = replace(
            before,
            pending=tuple(call for call in before.pending if call.id != result.call_id),
            started=None,
            ran=(*before.ran, settled.ran) if settled.ran else before.ran,
            notices=notices,
            better_in_dm=before.better_in_dm or bool(settled.refusal and settled.refusal.better_in_dm),
        )
        if result.outcome is Outcome.UNKNOWN:
            self.skip_pending("Skipped, because the outcome of the call before it is unknown.")

    def _log_result(self, result: ToolResult) -> None:
        """A card that was approved shows how its calls went, and the model is told of an edit."""
        action = self._card_of(result.call_id)
        if not action or action.state is not actions.State.APPROVED:
            self.append(result)
            return
        if action.editor:
            edit = f"[{action.editor.name} changed the arguments to {json.dumps(action.call.arguments)}]"
            trust = min(result.trust, *(Trust(editor.tier) for editor in action.editors))
            result = replace(result, text=f"{edit}\n{result.text}", trust=trust)
        self.append(result)
        ids = {held.call_id for held in action.calls}
        outcomes = [e.outcome for e in self.entries if isinstance(e, ToolResult) and e.call_id in ids]
        if len(outcomes) == len(ids):
            self.write(lambda conn: cards.show(conn, action, outcomes))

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
