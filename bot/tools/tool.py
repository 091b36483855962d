"""What a tool is."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from hashlib import sha256
from typing import Any

from bot.domain.people import Tier
from bot.domain.tools import Effect, Need, Output, ToolRule
from bot.policy import Policy, Refuse
from bot.tools.scope import Scope


def digest(*values: object) -> str:
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Use:
    """One call, with arguments that fit the schema."""

    arguments: dict[str, Any]
    scope: Scope
    id: str
    first_id: str
    """That of the first attempt, if this repeats a call whose outcome is unknown. Or else its own."""
    page: int
    """The most characters of a result that the model gets at once."""


@dataclass(frozen=True, slots=True)
class Screening:
    """What a tool can say about a call before the policy decides it."""

    refusal: Refuse | None = None
    sign_in: str = ""
    """The server that the speaker must sign in to first."""
    vouched: str = ""
    """The reason to lift an `if_untrusted` hold."""
    risk: str = ""
    """The reason to hold it in any case."""
    arguments: dict[str, Any] | None = None
    """Completed ones, which the rules, the card and the call then get."""
    details: tuple[str, ...] = ()
    """Lines of Markdown for its card, which then cannot be edited."""
    buttons: tuple[tuple[str, str], ...] = ()
    """For its card: a label, and the verb of a `Feature`'s button, which gets the card's id."""


class Remade(Exception):
    """The call took no effect, and the tool has queued it anew. So nobody is told of a failure."""


class Offer(Enum):
    """When the model is offered a tool."""

    ALWAYS = auto()
    ATTENDED = auto()
    """Not in a scheduled run, nor to a worker."""
    SCHEDULED = auto()
    DELEGATING = auto()
    """Not to a worker."""
    MEMORY = auto()
    SKILLS = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Listed:
    name: str
    """As operators and cards know it: `shell`, `tracker.search`."""
    description: str
    schema: dict[str, Any]
    rule: ToolRule | None
    """None if it is the operator's to say."""
    run: Callable[[Use], Awaitable[str | Output]]
    """Raises `ToolFailed`, `ToolCutOff` or `Remade`. A stop cancels it."""
    claimed_effect: Effect | None = None
    """What the server's annotations say. Counts only once the operator agrees."""
    screen: Callable[[Use], Awaitable[Screening]] | None = None
    """Changes nothing, and may run many times: again after an approval, where only a refusal counts.

    `ToolFailed` sends the model back to mend the arguments.
    """
    offer: Offer = Offer.ALWAYS
    instructions: str = ""
    """For the system prompt, wherever the tool is offered."""
    basic: bool = False
    """It only helps the conversation along, so no list of permitted tools leaves it out."""
    nested: bool = False
    """It does nothing but make calls, each of which is judged, recorded and interrupted by itself."""
    owner: str = ""
    """The person whose login it was listed with. Only they get it: in their DM, and in `places`."""
    places: frozenset[str] = frozenset()

    def rule_in(self, policy: Policy) -> ToolRule:
        if self.rule:
            return policy.own_rule(self.name, self.rule)
        return policy.rule_for(self.name, self.claimed_effect)

    @property
    def definition(self) -> str:
        return digest(self.name, self.description, self.schema)


Source = Callable[[], Sequence[Listed]]
"""The tools as they are now. Called for every turn, it gives the very same object until they change."""


def rule(tier: Tier, effect: Effect = Effect.READ, *, hold: bool = False) -> ToolRule:
    """For a tool that shows nothing which is not in the conversation already."""
    return ToolRule(effect, tier, Tier.GUEST, "always" if hold else "never", Need("requester"), trusted=True)


def takes(required: dict[str, Any], optional: dict[str, Any] | None = None) -> dict[str, Any]:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}
