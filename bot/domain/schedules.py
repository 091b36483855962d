"""A task that starts by the clock, and its runs."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from bot.domain.events import Ending
from bot.domain.people import Speaker, Thread, Tier, Trust
from bot.domain.tools import Need


@dataclass(frozen=True, slots=True)
class Timing:
    """Exactly one of `cron`, `every` and `at`."""

    zone: str = "UTC"
    cron: str | None = None
    every: float | None = None
    at: float | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    """What a person confirmed, or the config says."""

    title: str
    timing: Timing
    person: str
    to: Thread
    """With no id, each report opens a thread. In a DM it stays at the top level."""
    label: str
    """`to` in Markdown."""
    origin: str
    """The place in which it was last shown and confirmed."""
    prompt: str = ""
    tool: str | None = None
    """In place of a prompt: the one call to make, with no model."""
    arguments: dict[str, Any] = field(default_factory=dict)
    tier: Tier = Tier.OWNER
    """The person's when they confirmed it."""
    audience: Tier = Tier.GUEST
    """That of the conversation in which it was written."""
    tools: tuple[str, ...] | None = None
    persona: str | None = None
    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class Standing:
    """An approval that holds for later runs."""

    tool: str
    definition: str
    arguments: dict[str, Any]
    exact: bool
    """Whether those are all of the arguments. If not, it holds only down to `floor`."""
    floor: Trust
    needs: tuple[Need, ...]
    reason: str
    by: Speaker
    place: str
    """Where the giver's tier is looked up again."""


class Pause(StrEnum):
    BY_HAND = auto()
    FAILING = auto()
    LEFT = auto()
    SHUT_OUT = auto()
    """Its person or the bot can no longer post in its destination."""
    EXPOSED = auto()
    """Its destination has become more open than its audience allows."""
    NO_PERSONA = auto()


class Trigger(StrEnum):
    CLOCK = auto()
    HAND = auto()
    TRIAL = auto()


class Skip(StrEnum):
    OVERLAP = auto()
    TOO_LATE = auto()
    BOT_PAUSED = auto()


@dataclass(frozen=True, slots=True)
class Schedule:
    id: str
    """Its name in the config, or else a random one."""
    plan: Plan
    since: float
    """When it got its present timing, from which `every` counts."""
    next_due: float | None
    """None once it has no time left."""
    configured: bool = False
    edits: int = 0
    paused: Pause | None = None
    failures: int = 0
    """In a row."""
    cleared: int = 0
    """The failures before the latest report, which count again if that is not delivered."""
    grants: tuple[Standing, ...] = ()
    wanted: Trigger | None = None
    """A run that someone has asked for, and that has not started."""
    not_before: float = 0
    """Set when a look-up fails."""
    version: int = 0
    """Goes up with every write."""

    @property
    def wake_at(self) -> float | None:
        due = 0 if self.wanted else None if self.paused else self.next_due
        return None if due is None else max(due, self.not_before)


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    schedule: str
    edits: int
    """The schedule's, when it started."""
    trigger: Trigger
    at: float
    conversation: int | None
    """None if it was skipped."""
    outcome: Ending | Skip | None
    """None while it is queued or running."""
    turn: int | None
    """The one that ended last. Its report is in that conversation's log, and nowhere else."""
