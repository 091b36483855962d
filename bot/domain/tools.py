"""Tools, and what the operator says about them."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Literal

from bot.domain.messages import Image
from bot.domain.people import Tier, Trust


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
    details: tuple[str, ...] = ()
    """Lines of Markdown from the tool itself, which say what the arguments mean."""
    buttons: tuple[tuple[str, str], ...] = ()
    """Further ones, as a label and a verb."""
    sign_in: str = ""
    """The server that the requester must sign in to. Such a card approves nothing."""

    @property
    def is_question(self) -> bool:
        return self.tool == ASK_USER

    @property
    def is_approval(self) -> bool:
        return not (self.is_question or self.sign_in)


class ToolFailed(Exception):
    """The tool answered with an error, or was never reached. The message goes to the model.

    Any other exception leaves it open whether the call took effect.
    """


class ToolCutOff(Exception):
    """Nobody knows whether the call took effect. The message names the cause, and goes to the model."""


@dataclass(frozen=True, slots=True)
class Artifact:
    """A file or a link that a call produced."""

    name: str
    path: str | None = None
    """Relative to the data folder. The file never changes."""
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Output:
    """What a tool returns, when that is more than text."""

    text: str
    trust: Trust = Trust.OWNER
    """Can only lower what its rule gives."""
    audience: Tier = Tier.GUEST
    """Can only raise what its rule gives."""
    images: tuple[Image, ...] = ()
    links: tuple[str, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    failed: bool = False
