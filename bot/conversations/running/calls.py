"""A running turn as its tool calls see it: the executor's `Scope`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bot.conversations import personas
from bot.conversations.arriving.starting import Start
from bot.conversations.budgets import Paused
from bot.conversations.commanding import afresh
from bot.conversations.holding import cards, eliciting, granting
from bot.conversations.running.journal import Journal, Write
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import File, Post
from bot.domain.events import ToolCalled, TurnInfo
from bot.domain.messages import (
    Outcome,
    Said,
    ToolCall,
    ToolResult,
)
from bot.domain.people import Tier, Trust
from bot.domain.tools import Effect, HeldCall
from bot.policy import Policy
from bot.store import actions, artifacts, audit, conversations, log, turns
from bot.store.audit import Kind
from bot.tools.judging import not_run
from bot.tools.scope import Settled
from bot.tools.skills import Skills
from bot.tools.tool import Offer, digest
from bot.tools.toolbox import Viewer

_TO_A_PERSON = frozenset({Offer.ATTENDED, Offer.DELEGATING})
_TO_A_RUN = frozenset({Offer.SCHEDULED, Offer.DELEGATING})


class Calls(Journal):
    def __init__(
        self,
        start: Start,
        services: Services,
        within: tuple[str, ...] | None = None,
        skills: Skills | None = None,
    ) -> None:
        """`within` makes it a worker's, with only those tools. A worker is given its parent's `skills`."""
        super().__init__(start, services)
        conversation, persona = self.conversation, self.persona
        self._unknown = dict(call.split(":") for call in conversation.unknown_calls.split())
        self.workspace = replace(self.workspace, turn=self.record.id)
        self.action = start.action
        self.attended = start.turn.purpose is not turns.Purpose.REPORT and within is None
        self.dry_run = self.bounds.dry_run or conversation.choices.dry_run
        self.compaction_wanted = False
        self.step = ""
        self.skills = personas.skills(services.settings, persona) if skills is None else skills
        offers = _TO_A_PERSON if self.attended else _TO_A_RUN if within is None else frozenset()
        offers |= {Offer.SKILLS} if self.skills else set()
        viewer = Viewer(self.speaker.person, self.place, conversation.direct and not self.bounds.visiting)
        self.catalog = personas.catalog(services, persona, offers, self.bounds.tools, within, viewer=viewer)
        model = personas.model(services, conversation, persona)
        self.agent = personas.agent(services, persona, model, self.catalog, self.skills)
        self.record = replace(self.record, model=model.name)

    @property
    def info(self) -> TurnInfo:
        record = self.record
        return TurnInfo(
            record.id,
            record.request,
            record.conversation,
            self.place,
            self.speaker,
            self.persona,
            record.model,
            self.bounds,
        )

    async def _check(self) -> None:
        if self.services.budgets.paused:
            raise Paused
        await self._check_audience()

    async def _check_audience(self) -> None:
        """A failed look-up fails the turn, rather than costing the conversation its context."""
        if self.audience > Tier.GUEST:
            async with self.interruptible():
                if await self.services.people.known_clearance(self.place) < self.audience:
                    raise afresh.Exposed

    @property
    def policy(self) -> Policy:
        return self.services.policy.under(self.persona)

    def has_link(self, url: str) -> bool:
        entries = (*self.entries, *self.asked)
        return any(url in entry.links for entry in entries if isinstance(entry, Said | ToolResult))

    async def elicit(self, source: str, question: str, choices: Sequence[str] = ()) -> str | None:
        if not self.attended:
            return None
        self.moves += 1
        return await eliciting.ask(self.services, self.record, source, question, choices)

    def show_progress(self, text: str) -> None:
        self.step = " ".join(self.services.clean(text).split())

    async def granted(self, call: HeldCall, effect: Effect) -> str | None:
        services, id = self.services, self.conversation.id
        if call.targets is not None and (
            grant := await granting.covering(services, id, call, self.speaker.person, self.floor)
        ):
            return f"Allowed for an hour by {grant.decision.by.person}."
        for feature in services.features if effect is not Effect.DESTRUCTIVE else ():
            if feature.granted and (reason := await feature.granted(self, call, effect)):
                return reason
        return None

    async def is_waiting(self, call: HeldCall) -> bool:
        waiting = await self.services.db.run(actions.pending, self.conversation.id)
        return digest(call.tool, call.arguments) in {
            digest(held.tool, held.arguments)
            for action in waiting
            for held in action.calls
            if held.is_approval
        }

    async def clearance(self) -> Tier:
        await self._check()
        async with self.interruptible():
            return min(self.bounds.tier, await self.services.people.clearance(self.place))

    @property
    def answer(self) -> str:
        return self.action.decision.answer if self.action and self.action.decision else ""

    @property
    def upload_limit(self) -> int:
        return self.services.connections.of(self.conversation.place).upload_limit

    def post(self, file: File) -> None:
        post = Post(voice.code(file.name), file=file)
        if self.conversation.thread is None:  # The report goes first, since it opens the thread.
            self.checkpoint = replace(self.checkpoint, files=(*self.checkpoint.files, post))
        else:
            self.say(post)

    def unknown_as(self, fingerprint: str) -> str | None:
        return self._unknown.get(fingerprint)

    async def begin(self, call: ToolCall, fingerprint: str, about: Mapping[str, Any] | None) -> None:
        self.interruption.check()
        started = [self.audit(Kind.STARTED, call.id, call.name, about)] if about else []
        await self.save(started, lambda checkpoint: replace(checkpoint, started=fingerprint))

    def audit(self, kind: Kind, call: str, name: str, about: Mapping[str, Any]) -> Write:
        tool, card = self.catalog.called(name), self._card_of(call)
        content = {**about, **cards.audit_of(self.speaker)}
        entry = audit.Entry(
            self.services.now(),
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
        if result.outcome is Outcome.UNKNOWN:
            result = replace(result, audience=self.audience_of(result.name))
        if result.outcome is Outcome.UNKNOWN and (warning := settled.notice):
            self.say(Post(warning))
        elif settled.notice and settled.notice not in notices:
            notices = (*notices, settled.notice)
        if before.started:
            self.remember(before.started, result.call_id, unknown=result.outcome is Outcome.UNKNOWN)
        if settled.whole:
            self._keep(result.call_id, settled.whole)
        if made := settled.artifacts:
            turn, now = self.record.id, self.services.now()
            self.write(lambda conn: artifacts.record(conn, id, turn, made, now))
        self.step = ""
        self.services.observe(lambda: self._called(result))
        about = {"reason": self.services.clean(result.text[:300])} if settled.about is None else settled.about
        self.write(
            self.audit(
                Kind.REFUSED if settled.refusal else Kind(result.outcome), result.call_id, result.name, about
            )
        )
        self._log_result(result)
        self.checkpoint = replace(
            before,
            pending=tuple(call for call in before.pending if call.id != result.call_id),
            started=None,
            delegated=tuple(write for write in before.delegated if write.worker != result.call_id),
            ran=(*before.ran, settled.ran) if settled.ran else before.ran,
            notices=notices,
            better_in_dm=before.better_in_dm or bool(settled.refusal and settled.refusal.better_in_dm),
        )
        if result.outcome is Outcome.UNKNOWN:
            self.skip_pending("Skipped, because the outcome of the call before it is unknown.")

    def audience_of(self, name: str) -> Tier:
        """That of a call with no result yet, which may have left its output in the workspace."""
        tool = self.catalog.called(name)
        return tool.rule_in(self.policy).audience if tool else Tier.GUEST

    def _keep(self, call_id: str, whole: str) -> None:
        self.write(lambda conn: log.keep_result(conn, self.conversation.id, call_id, whole))

    def _called(self, result: ToolResult) -> ToolCalled:
        tool = self.catalog.called(result.name)
        return ToolCalled(
            self.info, tool.name if tool else None, result.call_id, result.outcome, result.seconds
        )

    def _log_result(self, result: ToolResult) -> None:
        """A card that was approved shows how its calls went, and the model is told of an edit."""
        action = self._card_of(result.call_id)
        if not action or action.state is not actions.State.APPROVED or action.call.sign_in:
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

    def remember(self, fingerprint: str, call_id: str, *, unknown: bool) -> None:
        if unknown != (fingerprint in self._unknown):
            if not self._unknown.pop(fingerprint, None):
                self._unknown[fingerprint] = call_id
            calls = " ".join(map(":".join, self._unknown.items()))
            self.write(lambda conn: conversations.update(conn, self.conversation.id, unknown_calls=calls))

    async def read_result(self, call_id: str, offset: int, length: int) -> tuple[str, int] | None:
        return await self.services.db.run(log.read_result, self.conversation.id, call_id, offset, length)

    def request_compaction(self) -> bool:
        self.compaction_wanted = not self._summarised and self.agent.compactor.is_worth_it(self.entries)
        return self.compaction_wanted
