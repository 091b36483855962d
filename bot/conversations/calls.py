"""A running turn as its tool calls see it: the executor's `Scope`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bot.conversations import afresh, cards, granting
from bot.conversations.admission import Start
from bot.conversations.budgets import Paused
from bot.conversations.journal import Journal, Write
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import File, Post
from bot.domain.messages import (
    Outcome,
    ToolResult,
)
from bot.domain.people import Tier, Trust
from bot.domain.tools import HeldCall
from bot.policy import Policy
from bot.store import actions, audit, conversations, log, turns
from bot.store.audit import Kind
from bot.store.turns import State
from bot.tools.catalog import digest
from bot.tools.executor import not_run
from bot.tools.scope import Settled


class Calls(Journal):
    def __init__(self, start: Start, services: Services) -> None:
        super().__init__(start, services)
        self._unknown = set(start.conversation.unknown_calls.split())
        self.action = start.action
        self.attended = start.turn.purpose is not turns.Purpose.REPORT
        self.compaction_wanted = False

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

    def is_unknown(self, fingerprint: str) -> bool:
        return fingerprint in self._unknown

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
