"""`[tools.NAME]` and `[[rules]]`."""

from typing import Literal, Self

from pydantic import model_validator

from bot.config.conditions import Condition
from bot.config.section import Section
from bot.config.values import Approvers, Count, Flag, Sentence, ServedTier, Text
from bot.domain.tools import Effect, Holding


class Terms(Section):
    """Whose approval a hold takes."""

    approver: Approvers | None = None
    quorum: Count | None = None
    self_approval: Flag | None = None


class ToolSettings(Terms):
    effect: Effect | None = None
    tier: ServedTier | None = None
    audience: ServedTier | None = None
    hold: Holding | None = None
    trusted: Flag | None = None
    targets: tuple[Text, ...] | None = None

    @model_validator(mode="after")
    def _destructive_is_held(self) -> Self:
        if self.effect is Effect.DESTRUCTIVE and self.hold not in (None, "always"):
            raise ValueError(f'is destructive, so it is always held. Remove hold = "{self.hold}"')
        return self


class RuleSettings(Terms):
    tool: Text
    when: Condition | None = None
    then: Literal["allow", "hold", "refuse"]
    reason: Sentence
    even_if_untrusted: Flag = False

    @model_validator(mode="after")
    def _keys_fit_the_outcome(self) -> Self:
        for then, keys in (("hold", set(Terms.model_fields)), ("allow", {"even_if_untrusted"})):
            if self.then != then and (stray := sorted(keys & self.model_fields_set)):
                raise ValueError(f'has {stray[0]}, which is only for then = "{then}". Remove it')
        return self
