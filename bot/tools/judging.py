"""From a call as the model wrote it to the policy's verdict. Nothing runs here."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from jsonschema.exceptions import best_match
from pydantic_core import from_json

from bot.domain.messages import Outcome, ToolCall, ToolResult
from bot.domain.people import Tier, Trust
from bot.domain.text import clip
from bot.domain.tools import Effect, HeldCall, Need, ToolFailed
from bot.domain.voice import tools as words
from bot.policy import Allow, Asked, Hold, Refuse, Verdict
from bot.tools.catalog import Catalog, validator
from bot.tools.scope import Scope, Settled
from bot.tools.tool import Listed, Screening, Use, digest

log = logging.getLogger(__name__)

_NOTHING = Screening()
_SIGN_IN = (Need("requester"),)


@dataclass(frozen=True, slots=True)
class Judged:
    call: ToolCall
    tool: Listed
    asked: Asked
    verdict: Verdict
    use: Use
    fingerprint: str
    screening: Screening

    @property
    def about(self) -> dict[str, Any]:
        return {"arguments": self.asked.arguments, "reason": self.verdict.reason}

    @property
    def acts_outside(self) -> bool:
        """Then its start is audited, and stays so when the conversation is forgotten."""
        return self.asked.rule.effect is not Effect.LOCAL

    @property
    def runs_alongside(self) -> bool:
        return isinstance(self.verdict, Allow) and (self.asked.rule.effect is Effect.READ or self.tool.nested)

    def held(self) -> HeldCall:
        hold, tool, screening = self.verdict, self.tool, self.screening
        assert isinstance(hold, Hold)
        return HeldCall(
            self.call.id,
            tool.name,
            self.asked.arguments,
            tool.definition,
            hold.needs,
            hold.reason,
            self.asked.rule.targets if hold.grantable else None,
            screening.details,
            screening.buttons,
            screening.sign_in,
        )


def not_run(call: ToolCall, why: str, notice: str | None = None) -> Settled:
    return Settled(ToolResult(call.id, call.name, f"Not run. {why}", Outcome.NOT_RUN), notice=notice)


@dataclass(frozen=True, slots=True)
class Judge:
    catalog: Catalog
    mask: Callable[[str], str]
    page: int

    async def written(self, call: ToolCall, scope: Scope, clearance: Tier) -> Judged | Settled:
        if not (tool := self.catalog.called(call.name)):
            return not_run(call, f"There is no tool named {clip(call.name, 100)} for this request.")
        if isinstance(arguments := validate(tool, call.arguments, self.mask), str):
            return not_run(call, clip(arguments, 1000))
        try:
            return await self.decide(call, tool, arguments, scope, clearance, scope.floor)
        except ToolFailed as mistake:
            return not_run(call, self.mask(str(mistake)))

    async def decide(
        self,
        call: ToolCall,
        tool: Listed,
        arguments: dict[str, Any],
        scope: Scope,
        clearance: Tier,
        floor: Trust,
    ) -> Judged:
        """Raises `ToolFailed` if the tool itself finds fault with the arguments."""
        rule, screening, speaker = tool.rule_in(scope.policy), _NOTHING, scope.speaker
        if tool.screen and speaker.tier >= rule.tier:
            async with scope.interruptible():
                screening = await tool.screen(Use(arguments, scope, call.id, call.id, self.page))
            arguments = arguments if screening.arguments is None else screening.arguments
        fingerprint = digest(tool.name, arguments)
        earlier = scope.unknown_as(fingerprint)
        asked = Asked(
            tool.name,
            rule,
            arguments,
            speaker,
            scope.place,
            clearance,
            floor,
            bool(earlier),
            screening.vouched,
            screening.risk,
        )
        if not isinstance(verdict := scope.policy.decide(asked), Refuse):
            signs_in = Hold(_SIGN_IN, words.needs_sign_in(screening.sign_in)) if screening.sign_in else None
            verdict = screening.refusal or signs_in or verdict
        use = Use(arguments, scope, call.id, earlier or call.id, self.page)
        return Judged(call, tool, asked, verdict, use, fingerprint, screening)


def validate(tool: Listed, text: str, mask: Callable[[str], str]) -> dict[str, Any] | str:
    """The arguments, or what is wrong with them."""
    try:
        arguments = from_json(text.strip() or "{}")
        # 1e999 parses, and no card could show it.
        written = json.dumps(arguments, allow_nan=False, ensure_ascii=False)
    except ValueError as error:
        return f"The arguments are not valid JSON: {error}."
    if mask(written) != written:
        return "The arguments hold one of the operator's secrets."
    if not isinstance(arguments, dict):
        return "The arguments must be a JSON object."
    try:
        mistake = best_match(validator(tool).iter_errors(arguments))
    except Exception:  # A broken schema can raise anything.
        log.exception("The schema of %s cannot be used", tool.name)
        return "The tool's own schema is broken, so its arguments cannot be checked."
    return f"Invalid arguments at {mistake.json_path}: {mistake.message}" if mistake else arguments
