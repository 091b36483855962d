"""`delegate`: a task in a fresh context, under the speaker's rights and its parent turn's limits.

A worker's context is not stored. Its intents and audit entries go through its parent's commits.
"""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bot.agent.loop import OutOfSteps, Quiet
from bot.conversations.arriving.starting import Start, Transcript
from bot.conversations.feature import Feature, turn_of
from bot.conversations.running.interruption import Interrupted
from bot.conversations.running.journal import Write
from bot.conversations.running.turn import LiveTurn, fresh_id
from bot.domain.chat import File, Post
from bot.domain.messages import Entry, Finish, Note, Outcome, Reply, Said, Summary, ToolCall, ToolResult
from bot.domain.model import ModelError, ModelRequest
from bot.domain.people import Tier
from bot.domain.text import urls_in
from bot.domain.tools import Artifact, Effect, Output, ToolFailed
from bot.providers.models import PricedModel
from bot.store.audit import Kind
from bot.store.turns import Checkpoint, Delegated, State
from bot.tools.builtins import WORDS
from bot.tools.executor import Held
from bot.tools.finding import FIND_TOOLS, USE_TOOL
from bot.tools.scope import Settled
from bot.tools.tool import Listed, Offer, Use, rule, takes

MOST_PICTURES = 4
_BRIEF = "You are a worker with a task from the assistant. Nobody can be asked. Answer with your findings."


class _NoStepsLeft(Exception):
    pass


class Worker(LiveTurn):
    """Whatever a turn stores passes `write` or `save`. Here both go to the parent, whose row it is."""

    def __init__(self, parent: LiveTurn, call_id: str, task: str, tools: tuple[str, ...]) -> None:
        services, self._parent, self._id = parent.services, parent, call_id
        said = Said(parent.speaker, task, services.now(), 0, trust=parent.floor)
        record = replace(parent.record, checkpoint=Checkpoint(asked=(said,), bounds=parent.bounds))
        context = Transcript(0, [Note(_BRIEF, audience=parent.audience), said], 0)
        start = Start(parent.conversation, record, context, more=False)
        super().__init__(start, services, asyncio.Event(), tools, parent.skills)
        self.interruption = parent.interruption.part(60 * services.settings.limits.worker_minutes)
        self.thinking, self.call_ids, self._unknown = parent.thinking, parent.call_ids, parent._unknown
        self._whole: dict[str, str] = {}
        self._results: list[ToolResult] = []
        self._found: list[Artifact] = []

    async def ask(self, model: PricedModel, request: ModelRequest, tokens: Callable[[], int]) -> Reply:
        parent = self._parent
        # The last step is the parent's, to say how far it came.
        if parent.steps + parent.asking + 1 >= self.services.settings.limits.steps_per_turn:
            raise _NoStepsLeft
        async with self.interruptible():
            return await parent.ask(model, request, tokens)

    def append(self, entry: Entry) -> None:
        """A file may come from another worker, whose trust and audience the parent has by then."""
        super().append(entry)
        self.floor = min(self.floor, self._parent.floor)
        self.audience = max(self.audience, self._parent.audience)

    def add_summary(self, summary: Summary, replaces: int) -> None:
        self.entries[:replaces], self._summarised = [], True
        self.append(summary)

    def write(self, write: Write) -> None:
        self._parent.write(write)

    async def save(
        self,
        last: Sequence[Write] = (),
        change: Callable[[Checkpoint], Checkpoint] = lambda checkpoint: checkpoint,
        state: State = State.RUNNING,
        *,
        stopped: bool = False,
    ) -> None:
        """Its own checkpoint is not stored, and it cannot end the turn."""
        await (self._parent.save(last) if last else self._parent.commit())
        self.checkpoint = change(self.checkpoint)

    def say(self, post: Post) -> None:
        self._parent.say(post)

    def post(self, file: File) -> None:
        self._parent.post(file)

    def has_link(self, url: str) -> bool:
        return super().has_link(url) or self._parent.has_link(url)

    async def commit(self) -> None:
        await self.save()

    async def begin(self, call: ToolCall, fingerprint: str, about: Mapping[str, Any] | None) -> None:
        self.interruption.check()
        parent = self._parent
        audience = max(self.audience, self.audience_of(call.name))
        parent.floor, parent.audience = min(parent.floor, self.floor), max(parent.audience, audience)
        write = Delegated(self._id, replace(call, arguments=""), fingerprint, self.floor, audience)
        started = [self.audit(Kind.STARTED, call.id, call.name, about)] if about else []
        await parent.save(started, lambda point: replace(point, delegated=(*point.delegated, write)))
        self.checkpoint = replace(self.checkpoint, started=fingerprint)

    def settle(self, settled: Settled) -> None:
        if not self.checkpoint.started:  # Nothing stored says yet who may see what a read has found.
            self._found += settled.artifacts
            settled = replace(settled, artifacts=())
        super().settle(settled)
        self._results.append(settled.result)
        theirs, own = self._parent.checkpoint, self.checkpoint
        ran = (*theirs.ran, settled.ran) if settled.ran else theirs.ran
        notices = tuple(dict.fromkeys((*theirs.notices, *own.notices)))
        writes = tuple(
            replace(w, over=True, trust=self.floor, audience=self.audience)
            if w.call.id == settled.result.call_id
            else w
            for w in theirs.delegated
        )
        better_in_dm = theirs.better_in_dm or own.better_in_dm
        self._parent.checkpoint = replace(
            theirs, ran=ran, notices=notices, delegated=writes, better_in_dm=better_in_dm
        )

    def show_progress(self, text: str) -> None:
        self._parent.show_progress(text)

    def output(self, report: str, *, failed: bool) -> Output:
        """With the last pictures that it saw, and the links that it quotes from pages."""
        images = [image for result in self._results for image in result.images][-MOST_PICTURES:]
        if unknown := [result.name for result in self._results if result.outcome is Outcome.UNKNOWN]:
            report += f"\n[Cut off, with an unknown outcome: {', '.join(unknown)}. Check before any retry.]"
        quoted = set(urls_in(report))
        links = {link: None for result in self._results for link in result.links if link in quoted}
        return Output(
            report, self.floor, self.audience, tuple(images), tuple(links), tuple(self._found), failed
        )

    def _keep(self, call_id: str, whole: str) -> None:
        self._whole[call_id] = whole

    async def read_result(self, call_id: str, offset: int, length: int) -> tuple[str, int] | None:
        whole = self._whole.get(call_id)
        return None if whole is None else (whole[offset : offset + length], len(whole))


async def _delegate(use: Use) -> Output:
    parent, wanted = turn_of(use), use.arguments.get("tools")
    tools = ("*",) if wanted is None else tuple(_known(parent, name) for name in wanted)
    worker = Worker(parent, use.id, use.arguments["task"], tools)
    try:
        text, failed = _report(await worker.agent.run(worker), parent)
    except Interrupted:
        parent.interruption.check()
        text, failed = "The worker ran out of time.", True
    except _NoStepsLeft:
        text, failed = _report(OutOfSteps(), parent)
    except ModelError:
        text, failed = "The worker's model failed.", True
    if failed or not isinstance(worker.entries[-1], Reply) or worker.pending:
        text += _so_far(worker.checkpoint.ran)
    return worker.output(text, failed=failed)


def _known(parent: LiveTurn, name: str) -> str:
    if parent.catalog.searched and name in (FIND_TOOLS, USE_TOOL.name):
        return "*.*"
    if tool := parent.catalog.called(name):
        return tool.name
    raise ToolFailed(f"There is no tool named {name}.")


def _so_far(ran: Sequence[str]) -> str:
    return f" It had run: {', '.join(ran)}." if ran else ""


def _report(ending: Reply | Held | OutOfSteps | Quiet, parent: LiveTurn) -> tuple[str, bool]:
    """A held call becomes the parent's own, to be judged and put on a card there."""
    match ending:
        case Reply():
            return ending.text, ending.finish is not Finish.COMPLETE
        case Held():
            calls = [ToolCall(fresh_id(), held.tool, json.dumps(held.arguments)) for held in ending.calls]
            parent.checkpoint = replace(parent.checkpoint, pending=(*parent.pending, *calls))
            listed = "; ".join(f"{call.name} {call.arguments} as {call.id}" for call in calls)
            return f"The worker ended at a call that needs a card: {listed}. Its outcome follows.", False
    return "The worker ran out of steps.", True


def settle_cut_off(turn: LiveTurn) -> None:
    """A worker that had started a write is not run again. One that only read is."""
    for call in turn.pending:
        if not (writes := [write for write in turn.checkpoint.delegated if write.worker == call.id]):
            continue
        for write in writes:
            if not write.over:
                turn.say(Post(turn.agent.executor.cut_off(write.call).notice or ""))
                turn.write(turn.audit(Kind.UNKNOWN, write.call.id, write.call.name, {}))
                turn.remember(write.fingerprint, write.call.id, unknown=True)
        ran = [w.call.name if w.over else f"{w.call.name} (outcome unknown)" for w in writes]
        text = f"The worker was cut off.{_so_far(ran)} Check before you repeat any of that."
        trust, audience = min(w.trust for w in writes), max(w.audience for w in writes)
        turn.settle(Settled(ToolResult(call.id, call.name, text, Outcome.FAILED, trust, audience)))


_DELEGATE = Listed(
    "delegate",
    "Give a task to a worker that sees nothing else and reports back. Several calls run in parallel.",
    takes({"task": WORDS}, optional={"tools": {"type": "array", "items": {"type": "string"}}}),
    rule(Tier.MEMBER, Effect.LOCAL),
    _delegate,
    offer=Offer.DELEGATING,
    nested=True,
)
FEATURE = Feature(tools=lambda settings: [_DELEGATE])
