"""What narrows one request, and what a conversation has chosen for all of its own."""

from dataclasses import dataclass, replace

from bot.domain.messages import ToolCall
from bot.domain.model import Thinking, ThinkingChoice
from bot.domain.people import Speaker, Tier, Trust


@dataclass(frozen=True, slots=True)
class Bounds:
    """Set by whatever starts a request: a schedule, a webhook, the API. It gives no further rights."""

    tier: Tier = Tier.OWNER
    """The most that its speaker's tier counts for."""
    floor: Trust = Trust.OWNER
    """The most that its text is trusted."""
    tools: tuple[str, ...] | None = None
    """Patterns for the only tools that it may use."""
    dry_run: bool = False
    persona: str | None = None
    """Used only where the speaker could have chosen it."""
    schedule: str | None = None
    """The schedule that it is a run of, which also pays for it."""
    call: ToolCall | None = None
    """The whole request, made with no model. The name is the operator's: `tracker.search`."""
    workspace: tuple[int, int, str | None] | None = None
    """That of another conversation, which the speaker may see, for a `call` that only reads."""
    visiting: bool = False
    """It runs in someone else's DM, as a schedule in the config may."""

    def cap(self, speaker: Speaker) -> Speaker:
        return replace(speaker, tier=self.tier) if speaker.tier > self.tier else speaker


UNBOUNDED = Bounds()


@dataclass(frozen=True, slots=True)
class Choices:
    persona: str | None = None
    model: str | None = None
    thinking: ThinkingChoice | None = None
    judged: Thinking | None = None
    """What the judge last picked."""
    dry_run: bool = False
    labelled: bool = False
    """Whether several personas have answered here, so that each reply says whose it is."""
