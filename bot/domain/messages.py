"""The entries of a conversation's log, and the messages that a model sees.

Entries are stored as JSON under their field names: renaming a field needs a migration.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Literal

from bot.domain.people import Speaker, Tier, Trust


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts. The four are disjoint: `input` leaves out what was read from or written to a cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    """As the model wrote it: `tracker__search`, or anything else."""
    arguments: str
    """As the model wrote them, so not always valid JSON."""


@dataclass(frozen=True, slots=True)
class Native:
    """Blocks that a provider wants back verbatim, such as signed thinking. Others leave them out."""

    source: str
    blocks: tuple[dict[str, Any], ...]


class Finish(StrEnum):
    COMPLETE = auto()
    CUT = auto()
    """Ended at the output token limit."""
    REFUSED = auto()


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    calls: tuple[ToolCall, ...] = ()
    finish: Finish = Finish.COMPLETE
    usage: Usage = Usage()
    native: Native | None = None
    fallback: str | None = None
    """The model that wrote it, if that was not the main one."""
    kind: Literal["reply"] = "reply"


class Outcome(StrEnum):
    DONE = auto()
    FAILED = auto()
    NOT_RUN = auto()
    UNKNOWN = auto()
    """A write that started and was cut off. It may or may not have taken effect."""


@dataclass(frozen=True, slots=True)
class Image:
    """A picture that every provider takes as it is."""

    path: str
    """Relative to the data folder in the log, and absolute in a request. The file never changes."""
    media_type: str


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    name: str
    text: str
    outcome: Outcome
    trust: Trust = Trust.OWNER
    audience: Tier = Tier.GUEST
    """Who may see it."""
    images: tuple[Image, ...] = ()
    """In a request they are not here, but in a `UserText` after the results."""
    links: tuple[str, ...] = ()
    """The URLs that stood in a fetched page."""
    seconds: float = 0
    kind: Literal["result"] = "result"


@dataclass(frozen=True, slots=True)
class Said:
    speaker: Speaker
    text: str
    at: float
    source: int
    """The inbox item that it came from."""
    overheard: bool = False
    images: tuple[Image, ...] = ()
    files: tuple[str, ...] = ()
    """Its attachments and their readable forms, relative to the data folder."""
    trust: Trust = Trust.UNTRUSTED
    links: tuple[str, ...] = ()
    """The URLs in the person's own words."""
    kind: Literal["said"] = "said"


@dataclass(frozen=True, slots=True)
class Note:
    """Something that the engine tells the model."""

    text: str
    trust: Trust = Trust.OWNER
    """Lower when it stands for something erased, which may have shaped the replies after it."""
    audience: Tier = Tier.GUEST
    kind: Literal["note"] = "note"


@dataclass(frozen=True, slots=True)
class Summary:
    """Stands for every entry before the start of the live context."""

    text: str
    unanswered: tuple[Said, ...] = ()
    """The request that was being worked on, if it lies among those entries, in its own words."""
    trust: Trust = Trust.OWNER
    audience: Tier = Tier.GUEST
    until: int = 0
    """The first log entry that it does not stand for."""
    kind: Literal["summary"] = "summary"


Entry = Said | Reply | ToolResult | Note | Summary


def trust_floor(entries: Iterable[Entry]) -> Trust:
    return min((entry.trust for entry in entries if not isinstance(entry, Reply)), default=Trust.OWNER)


def audience_of(entries: Iterable[Entry]) -> Tier:
    """The lowest tier that may see all of them."""
    return max((e.audience for e in entries if not isinstance(e, Said | Reply)), default=Tier.GUEST)


@dataclass(frozen=True, slots=True)
class UserText:
    text: str
    images: tuple[Image, ...] = ()


Message = UserText | Reply | ToolResult
