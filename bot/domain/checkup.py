"""What `threadhand doctor` finds, and what it asks of a platform."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from bot.domain.channel import Channel


class Verdict(Enum):
    OK = "ok"
    WARNING = "warn"
    """The bot works, but perhaps not as the operator expects."""
    FAILURE = "FAIL"


@dataclass(frozen=True, slots=True)
class Finding:
    verdict: Verdict
    text: str
    """Unless all is well, the cause and then the fix. Not masked."""


def ok(text: str) -> Finding:
    return Finding(Verdict.OK, text)


def warning(text: str) -> Finding:
    return Finding(Verdict.WARNING, text)


def failure(text: str) -> Finding:
    return Finding(Verdict.FAILURE, text)


Check = AsyncIterator[Finding]
"""It may end by raising `SetupError`, which is one more failure."""


class Checkup(Protocol):
    """Only reads, and takes no events: an engine may be running with the same tokens."""

    @property
    def signed_in(self) -> bool:
        """Whether the bot's token has proved good. The methods below `checks` need that."""

    def checks(self) -> Iterator[Check]:
        """Of the app itself. Run each before asking for the next."""

    def person(self, person: str, role: str) -> Check:
        """`person` may be a group. `role` is the config key that names them."""

    def destination(self, place: str, role: str) -> Check:
        """Whether the bot can post there."""

    def places(self) -> AsyncIterator[tuple[str, str]]:
        """The key and name of each channel that the bot hears, at a pace that allows looking each up."""

    def channel(self) -> Channel:
        """The adapter, fit for look-ups without being run. Raises `SetupError` if a token is lacking."""

    async def close(self) -> None: ...
