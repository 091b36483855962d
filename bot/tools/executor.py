"""The one door for every tool call: validate, ask the policy, record the intent, run, record the outcome."""

import asyncio
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from jsonschema.exceptions import best_match
from pydantic_core import from_json

from bot.domain import voice
from bot.domain.messages import Outcome, ToolCall, ToolResult
from bot.domain.people import Tier
from bot.domain.text import clip, storable
from bot.domain.tools import ASK_USER, Effect, HeldCall, ToolFailed
from bot.policy.decide import Allow, Hold, Refuse, decide
from bot.tools.builtins import result_page
from bot.tools.catalog import Catalog, Listed, digest
from bot.tools.scope import Scope, Settled

log = logging.getLogger(__name__)

READS_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class _Allowed:
    call: ToolCall
    tool: Listed
    arguments: dict[str, Any]


def not_run(call: ToolCall, why: str, notice: str | None = None) -> Settled:
    return Settled(ToolResult(call.id, call.name, f"Not run. {why}", Outcome.NOT_RUN), notice=notice)


class Executor:
    def __init__(self, catalog: Catalog, mask: Callable[[str], str], result_length: int) -> None:
        self.catalog = catalog
        self._mask = mask
        self._result_length = result_length

    async def advance(self, calls: Sequence[ToolCall], scope: Scope) -> HeldCall | None:
        """Settle the first call, together with the reads after it if it is one. Or else hold it."""
        clearance = await scope.clearance()
        match first := self._judge(calls[0], scope, clearance):
            case HeldCall():
                return first
            case Settled():
                scope.settle(first)
            case _Allowed() if _is_read(first):
                later = (self._judge(call, scope, clearance) for call in calls[1:READS_AT_ONCE])
                reads = [first, *(read for read in takewhile(_is_read, later) if isinstance(read, _Allowed))]
                async with scope.interruptible():
                    await asyncio.gather(*(self._run(read, scope, once=False) for read in reads))
            case _Allowed():
                await self._run_once(first, scope)
        return None

    async def run_approved(self, call: ToolCall, held: HeldCall, scope: Scope) -> str | None:
        """Run the arguments that the card showed. If that is no longer allowed, return why."""
        tool = self.catalog.named(held.tool)
        if not tool or tool.definition != held.definition:
            return voice.TOOL_CHANGED
        verdict = decide(tool.name, tool.rule, scope.speaker.tier, await scope.clearance())
        if isinstance(verdict, Refuse):
            return verdict.reason
        allowed = _Allowed(call, tool, held.arguments)
        await (self._run(allowed, scope, once=False) if held.is_question else self._run_once(allowed, scope))
        return None

    def cut_off(self, call: ToolCall) -> Settled:
        tool = self.catalog.called(call.name)
        text = (
            "Outcome unknown: the call was cut off, and may or may not have taken effect. "
            "Check, or ask, before trying again."
        )
        notice = voice.outcome_unknown(tool.name if tool else call.name)
        return Settled(ToolResult(call.id, call.name, text, Outcome.UNKNOWN), notice=notice)

    def _judge(self, call: ToolCall, scope: Scope, clearance: Tier) -> _Allowed | HeldCall | Settled:
        tool = self.catalog.called(call.name)
        if not tool:
            return not_run(call, f"There is no tool named {clip(call.name, 100)}.")
        arguments = self._validate(tool, call.arguments)
        if isinstance(arguments, str):
            return not_run(call, clip(arguments, 1000))
        if tool.name == ASK_USER and not scope.attended:
            return not_run(
                call, "Nobody is there to answer in a scheduled run. Decide, and say what you assumed."
            )
        repeats = scope.is_unknown(digest(tool.name, arguments))
        match decide(tool.name, tool.rule, scope.speaker.tier, clearance, repeats_unknown=repeats):
            case Refuse(reason):
                return not_run(call, f"The speaker is told: {reason}", reason)
            case Hold(approver, reason):
                return HeldCall(call.id, tool.name, arguments, tool.definition, approver, reason)
            case Allow():
                return _Allowed(call, tool, arguments)

    def _validate(self, tool: Listed, text: str) -> dict[str, Any] | str:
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

    async def _run_once(self, allowed: _Allowed, scope: Scope) -> None:
        await scope.begin(digest(allowed.tool.name, allowed.arguments))
        async with scope.interruptible(write=True):
            await self._run(allowed, scope, once=True)

    async def _run(self, allowed: _Allowed, scope: Scope, *, once: bool) -> None:
        call, tool = allowed.call, allowed.tool
        try:
            text, outcome = await tool.run(allowed.arguments, scope), Outcome.DONE
        except ToolFailed as failure:
            text, outcome = str(failure), Outcome.FAILED
        except Exception as error:  # noqa: BLE001 - whatever a tool does, the call gets a result
            log.warning("The call to %s was cut off: %r", tool.name, error)
            if once:
                scope.settle(self.cut_off(call))
                return
            text, outcome = "The tool did not answer.", Outcome.FAILED
        text = storable(self._mask(text))
        shown = result_page(text[: self._result_length], call.id, 0, len(text))
        scope.settle(
            Settled(
                ToolResult(call.id, call.name, shown, outcome),
                ran=tool.name,
                notice=voice.tool_failed(tool.name) if outcome is Outcome.FAILED else None,
                whole=text if len(text) > self._result_length else None,
            )
        )


def _is_read(judged: _Allowed | HeldCall | Settled) -> bool:
    return isinstance(judged, _Allowed) and judged.tool.rule.effect is Effect.READ
