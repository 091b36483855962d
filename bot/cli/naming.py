"""What an operator names on the command line. Each check raises `SetupError`."""

from sqlalchemy import Connection

from bot.config.values import PERSON
from bot.domain.errors import SetupError
from bot.store import browsing
from bot.store.conversations import Conversation


def check_person(person: str) -> None:
    if not PERSON.fullmatch(person):
        raise SetupError(
            f"{person!r} is not a person. Give their id as in the config: slack:U012AB3CD or discord:42."
        )


def conversation(conn: Connection, id: int) -> Conversation:
    if not (0 < id < 2**63 and (found := browsing.find(conn, id))):
        raise SetupError(f"There is no conversation {id}. `threadhand conversations list` shows their ids.")
    return found
