"""Who sits at the terminal, and the one place in which they talk."""

import getpass
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.config.settings import People, Settings
from bot.domain.channel import Place, PlainDirectory
from bot.domain.people import Speaker, Thread, Tier, id_of

PLATFORM = "terminal"
THREAD = Thread(f"{PLATFORM}:local", "chat")
"""Everything typed goes here, so the conversation lasts across restarts."""


def local_people() -> dict[str, Speaker]:
    """A distinct person for each tier, under the word that `/as` takes."""
    names = {Tier.OWNER: _login(), Tier.ADMIN: "Admin", Tier.MEMBER: "Member", Tier.GUEST: "Guest"}
    return {str(tier): Speaker(f"{PLATFORM}:{tier}", name, tier) for tier, name in names.items()}


def kept_apart(settings: Settings, data_dir: Path) -> Settings:
    """The same model, tools and rules, with nothing that touches the team's own engine or platforms."""
    people = People.model_validate({tier: [speaker.person] for tier, speaker in local_people().items()})
    off = dict.fromkeys(("slack", "discord", "http", "database_url"))
    return settings.model_copy(update={"data_dir": data_dir, "people": people, "schedules": {}, **off})


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a user id that has no name.
        return "Owner"


@dataclass(frozen=True, slots=True)
class LocalDirectory(PlainDirectory):
    people: Mapping[str, Speaker]

    async def speaker(self, person: str, place: str) -> Speaker:
        return self.people.get(id_of(person)) or Speaker(person, id_of(person), Tier.GUEST)

    async def place(self, place: str) -> Place:
        return Place(Tier.MEMBER)

    async def readers(self, place: str, people: Collection[str], *, past: bool = False) -> set[str]:
        return {person for person in people if id_of(person) in self.people}

    async def direct(self, person: str) -> str:
        return THREAD.place

    async def find(self, written: str) -> list[Thread]:
        return [THREAD] if written == id_of(THREAD.place) else []

    async def may_post(self, person: str, thread: Thread) -> bool:
        return id_of(person) in self.people
