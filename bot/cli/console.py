"""`threadhand console`."""

import sys
import time
from pathlib import Path

from bot.cli import naming
from bot.config.load import load
from bot.domain.errors import SetupError
from bot.store import console as sessions
from bot.store.database import database_of


def console(config: Path, person: str, sign_out: bool) -> None:
    settings = load(config)
    if not settings.http:
        raise SetupError("The console is off. Add an [http] section to the config, and restart Threadhand.")
    naming.check_served(settings, person)
    with database_of(settings) as session:
        if sign_out:
            session.run(sessions.sign_out_everywhere, person)
            print(f"{person} is signed out everywhere.")
            return
        print(settings.http.url + session.run(sessions.new_link, person, time.time()))
    print(f"It signs in {person} once, within {sessions.LINK_SECONDS // 60} minutes.", file=sys.stderr)
