"""`threadhand token`. A running bot sees each change at its next request."""

import asyncio
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from bot.cli import naming, printing
from bot.config.load import load
from bot.config.times import duration
from bot.domain.errors import SetupError
from bot.domain.text import storable
from bot.store import tokens
from bot.store.database import database_of, open_database
from bot.store.files import DATABASE


def create(config: Path, person: str, name: str, expires: str | None) -> None:
    settings, now = load(config), time.time()
    naming.check_served(settings, person)
    until = None if expires is None else now + _seconds(expires)
    if settings.database_url is None:
        asyncio.run(_ensure_database(settings.data_dir))
    with database_of(settings) as session:
        token, secret = session.run(tokens.create, person, storable(name), now, until)
    print(secret)
    off = "" if settings.http else " The API is off until the config has an [http] section."
    print(f"Token {token.id} acts as {person}. It cannot be shown again.{off}", file=sys.stderr)


def _seconds(span: str) -> float:
    try:
        return duration(span).total_seconds()
    except ValueError:
        raise SetupError("--expires takes a span such as 12h or 90d, of at most ten years.") from None


async def _ensure_database(data_dir: Path) -> None:
    from bot.store.turnstile import turnstile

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
    return "never" if at is None else printing.when(datetime.fromtimestamp(at, UTC))


def revoke(config: Path, id: str) -> None:
    with database_of(load(config)) as session:
        if not session.run(tokens.revoke, storable(id)):
            raise SetupError("No token has that id. `threadhand token list` shows their ids.")
    print(f"Token {id} is revoked.")
