"""The one door for every tool call: validate, ask the policy, record the intent, run, record the outcome."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.domain import voice
from bot.domain.messages import Outcome, ToolCall, ToolResult
from bot.domain.people import Tier, Trust
from bot.domain.text import clip, storable
from bot.domain.tools import HeldCall, Need, Output, ToolCutOff, ToolFailed
from bot.domain.voice import tools as words
from bot.policy import Allow, Hold, Refuse
from bot.tools.builtins import result_page
from bot.tools.catalog import Catalog
from bot.tools.judging import Judge, Judged, not_run
from bot.tools.scope import Scope, Settled
from bot.tools.tool import Remade

log = logging.getLogger(__name__)

READS_AT_ONCE = 8
CALLS_ON_A_CARD = 10


@dataclass(frozen=True, slots=True)
class Held:
    """Calls for one card."""

    calls: tuple[HeldCall, ...]


class Executor:
    def __init__(self, catalog: Catalog, mask: Callable[[str], str], result_length: int) -> None:
        self.catalog = catalog
        self.judge = Judge(catalog, mask, result_length)

    async def advance(self, calls: Sequence[ToolCall], scope: Scope) -> Held | None:
        """Settle the first call, together with those after it that can run alongside. Or else hold it."""
        clearance = await scope.clearance()
        match first := await self.judge.written(calls[0], scope, clearance):
            case Settled():
                scope.settle(first)
            case Judged(verdict=Refuse() as refusal):
                refused = not_run(first.call, f"The speaker is told: {refusal.reason}", refusal.reason)
                scope.settle(replace(refused, about=first.about, refusal=refusal))
            case Judged() if first.runs_alongside:
                await self._run_together(first, calls[1:READS_AT_ONCE], scope, clearance)
            case Judged() if scope.dry_run and not (first.tool.basic or first.screening.sign_in):
                scope.settle(_pretended(first))
            case Judged(verdict=Hold()):
                return await self._hold(first, calls[1:CALLS_ON_A_CARD], scope, clearance)
            case Judged():
                await self._run_once(first, scope)
        return None

    async def _run_together(
        self, first: Judged, later: Sequence[ToolCall], scope: Scope, clearance: Tier
    ) -> None:
        batch = [first]
        for call in later:
            judged = await self.judge.written(call, scope, clearance)
            if not (isinstance(judged, Judged) and judged.runs_alongside):
                break
            batch.append(judged)
        if len(batch) == 1:
            await self._run_alongside(first, scope)
            return
        # Each runs to its own end, so that a stop leaves a worker's write its moment to finish.
        runs = (self._run_alongside(judged, scope) for judged in batch)
        for error in filter(None, await asyncio.gather(*runs, return_exceptions=True)):
            raise error

    async def _run_alongside(self, allowed: Judged, scope: Scope) -> None:
        if allowed.tool.nested:
            scope.settle(self._settled(allowed, await _output(allowed), 0, once=False))
        else:
            async with scope.interruptible():
                await self._run(allowed, scope, once=False)

    async def _hold(
        self, first: Judged, later: Sequence[ToolCall], scope: Scope, clearance: Tier
    ) -> Held | None:
        held = first.held()
        if held.sign_in:
            return Held((held,))
        if not first.asked.repeats_unknown and (grant := await scope.granted(held, first.asked.rule.effect)):
            await self._run_once(replace(first, verdict=Allow(grant)), scope)
            return None
        if await scope.is_waiting(held):
            scope.settle(not_run(first.call, "The same call is waiting on a card already.", voice.SAME_CARD))
            return None
        batch = {first.fingerprint: held}
        for written in later if _can_share_a_card(held) else ():
            judged = await self.judge.written(written, scope, clearance)
            if not (isinstance(judged, Judged) and isinstance(judged.verdict, Hold)):
                break
            call = judged.held()
            fits = call.needs == held.needs and _can_share_a_card(call)
            if not fits or judged.fingerprint in batch or await scope.is_waiting(call):
                break
            batch[judged.fingerprint] = call
        return Held(tuple(batch.values()))

    async def run_approved(
        self,
        call: ToolCall,
        held: HeldCall,
        floor: Trust,
        met: Callable[[Sequence[Need]], bool],
        scope: Scope,
    ) -> str | None:
        """Run the arguments that the card showed. If that is no longer allowed, return why.

        `floor` is the one under which the call was made, and `met` says whether the votes suffice.
        """
        tool = self.catalog.named(held.tool)
        if not tool or tool.definition != held.definition:
            return voice.TOOL_CHANGED
        try:
            judged = await self.judge.decide(
                call, tool, held.arguments, scope, await scope.clearance(), floor
            )
        except ToolFailed as mistake:
            return voice.plain(self.judge.mask(str(mistake)), 300)
        match judged.verdict:
            case Refuse(reason):
                return reason
            case Hold(_, reason) if judged.screening.sign_in:
                return reason
            case Hold(needs) if not held.is_question and not met(needs):
                return voice.RULES_CHANGED
        if judged.asked.arguments != held.arguments:
            return voice.TOOL_CHANGED
        approved = replace(judged, verdict=Allow("Approved on its card."))
        if held.is_question or tool.nested:
            await self._run_alongside(approved, scope)
        elif scope.dry_run:
            scope.settle(_pretended(approved))
        else:
            await self._run_once(approved, scope)
        return None

    def cut_off(self, call: ToolCall, cause: str = "") -> Settled:
        tool = self.catalog.called(call.name)
        text = (
            "Outcome unknown: the call was cut off, and may or may not have taken effect. "
            f"Check, or ask, before trying again. {self._clean(clip(cause, 1000))}"
        )
        notice = voice.outcome_unknown(tool.name if tool else call.name)
        return Settled(ToolResult(call.id, call.name, text.strip(), Outcome.UNKNOWN), notice=notice)

    async def _run_once(self, allowed: Judged, scope: Scope) -> None:
        await scope.begin(allowed.call, allowed.fingerprint, allowed.about if allowed.acts_outside else None)
        async with scope.interruptible(write=True):
            await self._run(allowed, scope, once=True)

    async def _run(self, allowed: Judged, scope: Scope, *, once: bool) -> None:
        call, began = allowed.call, time.monotonic()
        try:
            output = await _output(allowed)
        except asyncio.CancelledError:
            if not once:  # It may have reached its server, so the audit trail gets its arguments.
                cut = ToolResult(call.id, call.name, "Cut short.", Outcome.FAILED)
                scope.settle(Settled(cut, about=allowed.about))
            raise
        except Remade as remade:
            scope.settle(replace(not_run(call, str(remade)), about=allowed.about))
            return
        except Exception as error:  # noqa: BLE001 - whatever a tool does, the call gets a result
            log.warning("The call to %s was cut off: %r", allowed.tool.name, error)
            cause = str(error) if isinstance(error, ToolCutOff) else ""
            if once:
                scope.settle(self.cut_off(call, cause))
                return
            output = Output(cause or "The tool did not answer.", failed=True)
        scope.settle(self._settled(allowed, output, time.monotonic() - began, once=once))

    def _settled(self, allowed: Judged, output: Output, seconds: float, *, once: bool) -> Settled:
        call, tool, rule, page = allowed.call, allowed.tool, allowed.asked.rule, self.judge.page
        text = self._clean(output.text)
        result = ToolResult(
            call.id,
            call.name,
            result_page(text[:page], call.id, 0, len(text)),
            Outcome.FAILED if output.failed else Outcome.DONE,
            output.trust if rule.trusted else Trust.UNTRUSTED,
            max(rule.audience, output.audience),
            output.images,
            tuple(map(self._clean, output.links)),
            round(seconds, 3),
        )
        return Settled(
            result,
            ran=tool.name,
            notice=voice.tool_failed(tool.name) if output.failed else None,
            whole=text if len(text) > page else None,
            about={} if once and allowed.acts_outside else allowed.about,
            artifacts=[
                replace(a, name=self._clean(a.name), url=a.url and self._clean(a.url))
                for a in output.artifacts
            ],
        )

    def _clean(self, text: str) -> str:
        return storable(self.judge.mask(text))


async def _output(allowed: Judged) -> Output:
    try:
        output = await allowed.tool.run(allowed.use)
    except ToolFailed as failure:
        return Output(str(failure), failed=True)
    return Output(output) if isinstance(output, str) else output


def _can_share_a_card(call: HeldCall) -> bool:
    return call.is_approval and not call.details


def _pretended(judged: Judged) -> Settled:
    held = isinstance(judged.verdict, Hold)
    would = "waited for approval" if held else "run"
    settled = not_run(
        judged.call,
        f"This is a dry run, or else it would have {would}. Go on as if it had worked.",
        words.not_run_in_dry_run(judged.tool.name, held=held),
    )
    return replace(settled, about={**judged.about, "dry_run": "hold" if held else "allow"})
