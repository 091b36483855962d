"""Who is speaking, and where."""

from dataclasses import dataclass
from enum import IntEnum


class Tier(IntEnum):
    BLOCKED = 0
    GUEST = 1
    MEMBER = 2
    ADMIN = 3
    OWNER = 4

    def __str__(self) -> str:
        return self.name.lower()


class Trust(IntEnum):
    """How far a text is trusted: as far as its author's tier, with which it compares, or not at all."""

    UNTRUSTED = 0
    GUEST = 1
    MEMBER = 2
    ADMIN = 3
    OWNER = 4

    def __str__(self) -> str:
        return self.name.lower()


def platform_of(key: str) -> str:
    """People and places are keyed `platform:id`, as in the config: `slack:U01`, `discord:42`."""
    return key.partition(":")[0]


def is_group(key: str) -> bool:
    """A Slack user group or a Discord role: `slack:group:S01`, `discord:role:7`."""
    return key.count(":") == 2


def id_of(key: str) -> str:
    return key.partition(":")[2]


@dataclass(frozen=True, slots=True)
class Speaker:
    person: str
    name: str
    """For display only. People choose their own names, so nothing is ever decided by one."""
    tier: Tier
    looked_up: bool = True
    """False if the platform could not be asked, so that the tier may be too low."""


@dataclass(frozen=True, slots=True)
class Thread:
    """A thread in a place (a channel or DM), or the place's top level when `id` is empty.

    On every platform, a thread opened on a message takes that message's id.
    """

    place: str
    id: str = ""

    @property
    def platform(self) -> str:
        return platform_of(self.place)

    @property
    def key(self) -> str:
        return f"{self.place}/{self.id}"
