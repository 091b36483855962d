"""Tools, and what the operator says about them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Literal

from bot.domain.people import Tier


class Effect(StrEnum):
    READ = auto()
    LOCAL = auto()
    EGRESS = auto()
    WRITE = auto()
    DESTRUCTIVE = auto()


ASK_USER = "ask_user"
"""The tool whose card is a question. No MCP tool can have this name, as theirs hold a dot."""

Approver = Tier | Literal["requester"] | tuple[str, ...]
"""The lowest tier that may approve, or the person who asked, or named people."""

Holding = Literal["always", "never", "if_untrusted"]


@dataclass(frozen=True, slots=True)
class Need:
    """Whose approval a held call takes."""

    who: Approver
    quorum: int = 1
    self_approval: bool = True
    """Whether the requester's own vote counts."""


@dataclass(frozen=True, slots=True)
class ToolRule:
    effect: Effect
    tier: Tier
    """Who may ask."""
    audience: Tier
    """Who may see the output."""
    hold: Holding
    need: Need
    described: bool = True
    """False when nobody has said what the tool does, so that it counts as a write."""
    trusted: bool = False
    """Whether the operator vouches for its output, which then leaves the trust floor alone."""
    targets: tuple[str, ...] | None = None
    """The arguments that bind a grant. With None there are no grants."""


@dataclass(frozen=True, slots=True)
class HeldCall:
    """Exactly what a card shows, and what runs if it is approved."""

    call_id: str
    tool: str
    arguments: dict[str, Any]
    definition: str
    """A hash of the tool's name, description and schema when the call was held."""
    needs: tuple[Need, ...]
    """All of them must be met."""
    reason: str
    targets: tuple[str, ...] | None = None
    """The arguments that would bind a grant, if one may be given."""

    @property
    def is_question(self) -> bool:
        return self.tool == ASK_USER


class ToolFailed(Exception):
    """The tool answered with an error, or was never reached. The message goes to the model."""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    """As operators and cards know it: `tracker.search`."""
    description: str
    schema: dict[str, Any]
    run: Callable[[dict[str, Any]], Awaitable[str]]
    """Any exception but `ToolFailed` leaves it open whether the call took effect."""
    claimed_effect: Effect | None = None
    """What the server's annotations say. Counts only once the operator agrees."""
