"""What is remembered, and who may see or change it."""

from dataclasses import dataclass

from bot.domain.people import Speaker, Tier, Trust

TEAM = "team"
LONGEST = 800
"""Characters in an entry, so that one post can show all of it."""


def of_person(person: str) -> str:
    return f"person {person}"


def of_place(place: str) -> str:
    return f"place {place}"


def of_schedule(schedule: str, place: str) -> str:
    """With the place, so that a schedule which is moved takes nothing along to other readers."""
    return f"schedule {place} {schedule}"


def past(scope: str) -> str:
    """That of the passages from a person's or a place's conversations."""
    return f"past {scope}"


def label(number: int) -> str:
    """It opens each line that is recalled into a conversation, by which that line can be found again."""
    return f"[memory {number}]"


@dataclass(frozen=True, slots=True)
class View:
    """What may be shown in one conversation."""

    scopes: tuple[str, ...]
    """The first is where new entries go."""
    clearance: Tier


@dataclass(frozen=True, slots=True)
class Memory:
    scope: str
    text: str
    author: str
    """Empty for a passage that the bot wrote."""
    name: str
    trust: Trust
    audience: Tier
    at: float
    id: int = 0

    @property
    def kind(self) -> str:
        return self.scope.partition(" ")[0]

    @property
    def doubted(self) -> bool:
        return self.trust < Trust.MEMBER

    def may_delete(self, speaker: Speaker) -> bool:
        if self.scope == TEAM or speaker.tier >= Tier.ADMIN:
            return speaker.tier >= Tier.ADMIN
        return speaker.person == self.author or (self.doubted and speaker.tier >= Tier.MEMBER)
