"""`threadhand token`. A running bot sees each change at its next request."""

import asyncio
import sys
import time
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bot.cli import naming, printing
from bot.config.load import load
from bot.config.settings import Settings
from bot.config.times import Duration
from bot.conversations.remote.views import moment
from bot.domain.errors import SetupError
from bot.domain.people import platform_of
from bot.domain.text import storable
from bot.store import tokens
from bot.store.database import database_of, open_database
from bot.store.files import DATABASE
from bot.store.turnstile import turnstile


def check_person(settings: Settings, person: str) -> None:
    naming.check_person(person)
    if settings.platforms and platform_of(person) not in settings.platforms:
        raise SetupError(f"The config has no [{platform_of(person)}] section, so it does not serve {person}.")


def create(config: Path, person: str, name: str, expires: str | None) -> None:
    settings, now = load(config), time.time()
    check_person(settings, person)
    try:
        until = (
            None if expires is None else now + TypeAdapter(Duration).validate_python(expires).total_seconds()
        )
    except ValidationError:
        raise SetupError("--expires takes a span such as 12h or 90d, of at most ten years.") from None
    if settings.database_url is None:
        asyncio.run(_ensure_database(settings.data_dir))
    with database_of(settings) as session:
        token, secret = session.run(tokens.create, person, storable(name), now, until)
    print(secret)
    off = "" if settings.http else " The API is off until the config has an [http] section."
    print(f"Token {token.id} acts as {person}. It cannot be shown again.{off}", file=sys.stderr)


async def _ensure_database(data_dir: Path) -> None:
    async with turnstile(data_dir):
        if not (data_dir / DATABASE).exists():
            async with open_database(data_dir):
                pass


def listing(config: Path) -> None:
    with database_of(load(config)) as session, session.snapshot() as conn:
        found = tokens.listed(conn)
    if not found:
        print("There are no tokens. `threadhand token create PERSON` makes one.")
        return
    rows = ((t.id, t.person, *map(_when, (t.created_at, t.used_at, t.expires_at)), t.name) for t in found)
    printing.table(("ID", "PERSON", "CREATED", "LAST USED", "EXPIRES", "NAME"), *rows)


def _when(at: float | None) -> str:
    return "never" if at is None else printing.when(moment(at))


def revoke(config: Path, id: str) -> None:
    with database_of(load(config)) as session:
        if not session.run(tokens.revoke, storable(id)):
            raise SetupError("No token has that id. `threadhand token list` shows their ids.")
    print(f"Token {id} is revoked.")
