"""The one door for every tool call: validate, ask the policy, record the intent, run, record the outcome."""

import asyncio
import json
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from jsonschema.exceptions import best_match
from pydantic_core import from_json

from bot.domain import voice
from bot.domain.messages import Outcome, ToolCall, ToolResult
from bot.domain.people import Tier, Trust
from bot.domain.text import clip, storable
from bot.domain.tools import ASK_USER, Effect, HeldCall, Need, ToolFailed
from bot.policy import Allow, Asked, Hold, Refuse, Verdict
from bot.tools.builtins import result_page
from bot.tools.catalog import Catalog, Listed, digest
from bot.tools.scope import Scope, Settled

log = logging.getLogger(__name__)

READS_AT_ONCE = 8
CALLS_ON_A_CARD = 10


@dataclass(frozen=True, slots=True)
class Held:
    """Calls for one card."""

    calls: tuple[HeldCall, ...]


@dataclass(frozen=True, slots=True)
class _Judged:
    call: ToolCall
    tool: Listed
    asked: Asked
    verdict: Verdict

    @property
    def about(self) -> dict[str, Any]:
        return {"arguments": self.asked.arguments, "reason": self.verdict.reason}

    @property
    def acts_outside(self) -> bool:
        """Then its start is audited, and stays so when the conversation is forgotten."""
        return self.asked.rule.effect is not Effect.LOCAL

    @property
    def fingerprint(self) -> str:
        return digest(self.tool.name, self.asked.arguments)


def not_run(call: ToolCall, why: str, notice: str | None = None) -> Settled:
    return Settled(ToolResult(call.id, call.name, f"Not run. {why}", Outcome.NOT_RUN), notice=notice)


class Executor:
    def __init__(self, catalog: Catalog, mask: Callable[[str], str], result_length: int) -> None:
        self.catalog = catalog
        self._mask = mask
        self._result_length = result_length

    async def advance(self, calls: Sequence[ToolCall], scope: Scope) -> Held | None:
        """Settle the first call, together with the reads after it if it is one. Or else hold it."""
        clearance = await scope.clearance()
        first = self._judge(calls[0], scope, clearance)
        later = (self._judge(call, scope, clearance) for call in calls[1:])
        match first:
            case Settled():
                scope.settle(first)
            case _Judged(verdict=Refuse() as refusal):
                refused = not_run(first.call, f"The speaker is told: {refusal.reason}", refusal.reason)
                scope.settle(replace(refused, about=first.about, refusal=refusal))
            case _Judged(verdict=Hold()):
                return await self._hold(first, later, scope)
            case _Judged() if _is_read(first):
                more = zip(range(READS_AT_ONCE - 1), takewhile(_is_read, later), strict=False)
                reads = [first, *(read for _, read in more if isinstance(read, _Judged))]
                async with scope.interruptible():
                    await asyncio.gather(*(self._run(read, scope, once=False) for read in reads))
            case _Judged():
                await self._run_once(first, scope)
        return None

    async def _hold(self, first: _Judged, later: Iterable[_Judged | Settled], scope: Scope) -> Held | None:
        held = _held(first)
        if held.targets is not None and (giver := await scope.granted_by(held)):
            await self._run_once(replace(first, verdict=Allow(f"Allowed for an hour by {giver}.")), scope)
            return None
        if await scope.is_waiting(held):
            scope.settle(not_run(first.call, "The same call is waiting on a card already.", voice.SAME_CARD))
            return None
        batch = {first.fingerprint: held}
        for judged in later:
            if not (isinstance(judged, _Judged) and isinstance(judged.verdict, Hold)):
                break
            call = _held(judged)
            fits = call.needs == held.needs and not (call.is_question or held.is_question)
            if (
                not fits
                or len(batch) == CALLS_ON_A_CARD
                or judged.fingerprint in batch
                or await scope.is_waiting(call)
            ):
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
        rule, clearance = tool.rule_in(scope.policy), await scope.clearance()
        asked = Asked(tool.name, rule, held.arguments, scope.speaker, scope.place, clearance, floor)
        match scope.policy.decide(asked):
            case Refuse(reason):
                return reason
            case Hold(needs) if not held.is_question and not met(needs):
                return voice.RULES_CHANGED
        approved = _Judged(call, tool, asked, Allow("Approved on its card."))
        await (
            self._run(approved, scope, once=False) if held.is_question else self._run_once(approved, scope)
        )
        return None

    def cut_off(self, call: ToolCall) -> Settled:
        tool = self.catalog.called(call.name)
        text = (
            "Outcome unknown: the call was cut off, and may or may not have taken effect. "
            "Check, or ask, before trying again."
        )
        notice = voice.outcome_unknown(tool.name if tool else call.name)
        return Settled(ToolResult(call.id, call.name, text, Outcome.UNKNOWN), notice=notice)

    def _judge(self, call: ToolCall, scope: Scope, clearance: Tier) -> _Judged | Settled:
        tool = self.catalog.called(call.name)
        if not tool:
            return not_run(call, f"There is no tool named {clip(call.name, 100)}.")
        arguments = self.validate(tool, call.arguments)
        if isinstance(arguments, str):
            return not_run(call, clip(arguments, 1000))
        if tool.name == ASK_USER and not scope.attended:
            return not_run(
                call, "Nobody is there to answer in a scheduled run. Decide, and say what you assumed."
            )
        rule, repeats = tool.rule_in(scope.policy), scope.is_unknown(digest(tool.name, arguments))
        asked = Asked(tool.name, rule, arguments, scope.speaker, scope.place, clearance, scope.floor, repeats)
        return _Judged(call, tool, asked, scope.policy.decide(asked))

    def validate(self, tool: Listed, text: str) -> dict[str, Any] | str:
        """The arguments, or what is wrong with them."""
        try:
            arguments = from_json(text.strip() or "{}")
            # 1e999 parses, and no card could show it.
            written = json.dumps(arguments, allow_nan=False, ensure_ascii=False)
        except ValueError as error:
            return f"The arguments are not valid JSON: {error}."
        if self._mask(written) != written:
            return "The arguments hold one of the operator's secrets."
        if not isinstance(arguments, dict):
            return "The arguments must be a JSON object."
        try:
            mistake = best_match(self.catalog.validator(tool).iter_errors(arguments))
        except Exception:  # A broken schema can raise anything.
            log.exception("The schema of %s cannot be used", tool.name)
            return "The tool's own schema is broken, so its arguments cannot be checked."
        return f"Invalid arguments at {mistake.json_path}: {mistake.message}" if mistake else arguments

    async def _run_once(self, allowed: _Judged, scope: Scope) -> None:
        await scope.begin(allowed.fingerprint, allowed.about if allowed.acts_outside else None)
        async with scope.interruptible(write=True):
            await self._run(allowed, scope, once=True)

    async def _run(self, allowed: _Judged, scope: Scope, *, once: bool) -> None:
        call, tool, rule = allowed.call, allowed.tool, allowed.asked.rule
        try:
            text, outcome = await tool.run(allowed.asked.arguments, scope), Outcome.DONE
        except ToolFailed as failure:
            text, outcome = str(failure), Outcome.FAILED
        except asyncio.CancelledError:
            if not once:  # It may have reached its server, so the audit trail gets its arguments.
                scope.settle(
                    Settled(ToolResult(call.id, call.name, "Cut short.", Outcome.FAILED), about=allowed.about)
                )
            raise
        except Exception as error:  # noqa: BLE001 - whatever a tool does, the call gets a result
            log.warning("The call to %s was cut off: %r", tool.name, error)
            if once:
                scope.settle(self.cut_off(call))
                return
            text, outcome = "The tool did not answer.", Outcome.FAILED
        text = storable(self._mask(text))
        shown = result_page(text[: self._result_length], call.id, 0, len(text))
        trust = Trust.OWNER if rule.trusted else Trust.UNTRUSTED
        scope.settle(
            Settled(
                ToolResult(call.id, call.name, shown, outcome, trust, rule.audience),
                ran=tool.name,
                notice=voice.tool_failed(tool.name) if outcome is Outcome.FAILED else None,
                whole=text if len(text) > self._result_length else None,
                about={} if once and allowed.acts_outside else allowed.about,
            )
        )


def _held(judged: _Judged) -> HeldCall:
    tool, asked, hold = judged.tool, judged.asked, judged.verdict
    assert isinstance(hold, Hold)
    targets = asked.rule.targets if hold.grantable else None
    return HeldCall(
        judged.call.id, tool.name, asked.arguments, tool.definition, hold.needs, hold.reason, targets
    )


def _is_read(judged: _Judged | Settled) -> bool:
    return (
        isinstance(judged, _Judged)
        and isinstance(judged.verdict, Allow)
        and judged.asked.rule.effect is Effect.READ
    )
