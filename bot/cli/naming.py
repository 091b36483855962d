"""People that an operator names on the command line. Each check raises `SetupError`."""

from bot.config.settings import Settings
from bot.config.values import PERSON
from bot.domain.errors import SetupError
from bot.domain.people import platform_of


def check_person(person: str) -> None:
    if not PERSON.fullmatch(person):
        raise SetupError(
            f"{person!r} is not a person. Give their id as in the config: slack:U012AB3CD or discord:42."
        )


def check_served(settings: Settings, person: str) -> None:
    check_person(person)
    if settings.platforms and platform_of(person) not in settings.platforms:
        raise SetupError(f"The config has no [{platform_of(person)}] section, so it does not serve {person}.")
