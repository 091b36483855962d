"""What observers hear of a turn, in the process that runs it."""

from dataclasses import dataclass
from enum import StrEnum, auto

from bot.domain.bounds import Bounds
from bot.domain.messages import Outcome, Usage
from bot.domain.people import Speaker


class Ending(StrEnum):
    ANSWERED = auto()
    QUIET = auto()
    """It finished with nothing to post."""
    HELD = auto()
    """A follow-up turn goes on once the card is settled."""
    DROPPED = auto()
    """Its card lapsed, its one call was not run, its speaker is blocked, or its context had to go."""
    STOPPED = auto()
    LIMITED = auto()
    """By steps, time or spending."""
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class TurnInfo:
    id: int
    request: str
    conversation: int
    place: str
    speaker: Speaker
    persona: str
    model: str
    bounds: Bounds


@dataclass(frozen=True, slots=True)
class TurnStarted:
    turn: TurnInfo
    text: str


@dataclass(frozen=True, slots=True)
class ModelCalled:
    turn: TurnInfo
    model: str
    usage: Usage
    dollars: float
    seconds: float


@dataclass(frozen=True, slots=True)
class ToolCalled:
    """Also for a call that was refused or skipped."""

    turn: TurnInfo
    tool: str | None
    """None for a name that the model made up."""
    call: str
    outcome: Outcome
    seconds: float


@dataclass(frozen=True, slots=True)
class TurnEnded:
    turn: TurnInfo
    ending: Ending
    text: str
    """The answer, or the notice that stands for it."""
    usage: Usage
    dollars: float
    seconds: float


Event = TurnStarted | ModelCalled | ToolCalled | TurnEnded
