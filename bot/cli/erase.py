"""`threadhand erase PERSON`."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection

from bot.cli import naming
from bot.config.load import load
from bot.config.settings import Settings
from bot.conversations.holding import cards
from bot.domain.errors import SetupError
from bot.domain.voice.words import count
from bot.store import actions
from bot.store.backup import SET_ASIDE
from bot.store.database import Session, database_of
from bot.store.erasure import person as erasure
from bot.store.erasure.person import Removed, Traces
from bot.store.files import engine_lock
from bot.store.memory import index

POLL_SECONDS = 0.2
BREATH_SECONDS = 0.01
"""Between transactions. SQLite has no queue for its write lock, so an engine needs gaps to get it."""
STAYS = """\
What stays:
- messages and cards on Slack and Discord, and what tools did in other systems
- what others wrote or quoted about them, and the bot's answers to others
- copies that others' requests made of their files, and posts that are still to be sent
- that each call happened, with its time, place, tool and outcome, but not who asked or with what
- their entries in the config, and backups, audit exports and log files"""


def erase(config: Path, person: str, yes: bool, wait: float) -> None:
    naming.check_person(person)
    settings = load(config)
    with database_of(settings) as session:
        traces = _find(session, person)
        if not (traces.conversations or traces.elsewhere):
            _scrub(session, wait)  # An earlier run may have got no further.
            print(f"Nothing is stored about {person}. `!whoami` shows a person's id.")
            return
        if not yes:
            _confirm(traces)
            traces = _find(session, person)
        removed, busy = _from_conversations(session, traces, settings, wait)
        entries = session.run(erasure.from_the_rest, traces, time.time())
        print(f"Erased from {person}: {_listed(removed, entries)}.\n{STAYS}")
        for folder in sorted(settings.data_dir.glob(f"{SET_ASIDE}*")):
            print(f"- {folder}, which a restore set aside")
        _scrub(session, wait)
    if busy:
        raise SetupError(
            f"Not finished: work is still in progress in {count(len(busy), 'conversation')}. "
            "Run this again once it has ended. If Threadhand is stopped, start it first."
        )


def _find(session: Session, person: str) -> Traces:
    with session.snapshot() as conn:
        return erasure.find(conn, person)


def _listed(removed: Removed, entries: int) -> str:
    counts = (removed.messages, removed.requests, removed.cards, removed.conversations)
    listed = ", ".join(map(count, counts, ("message", "request", "card", "whole conversation")))
    return f"{listed}, and their part of {entries:,} audit {'entry' if entries == 1 else 'entries'}"


def _confirm(traces: Traces) -> None:
    names = f" ({', '.join(map(repr, sorted(traces.names)))})" if traces.names else ""
    print(f"This erases {traces.person}{names} from {count(len(traces.conversations), 'conversation')}.")
    with suppress(EOFError):
        if input("It cannot be undone. Erase? [y/N] ").strip().lower() in ("y", "yes"):
            return
    raise SetupError("Nothing was erased. Answer y, or pass --yes.")


def _from_conversations(
    session: Session, traces: Traces, settings: Settings, wait: float
) -> tuple[Removed, list[int]]:
    """Also returns those in which a turn outlasted the wait."""
    data_dir = settings.data_dir
    removed, left, deadline = Removed(), list(traces.conversations), time.monotonic() + wait
    while True:
        for id in list(left):
            done = session.run(
                erasure.from_conversation, id, traces, data_dir, _withdraw, engine_running=True
            )
            if done is None and settings.database_url is None:  # Replicas take no lock that could tell.
                with _engine_kept_out(data_dir) as stopped:
                    if stopped:
                        done = session.run(
                            erasure.from_conversation, id, traces, data_dir, _withdraw, engine_running=False
                        )
            if done is not None:
                removed += done
                left.remove(id)
            time.sleep(BREATH_SECONDS)
        if not left or time.monotonic() >= deadline:
            return removed, left
        time.sleep(POLL_SECONDS)


@contextmanager
def _engine_kept_out(data_dir: Path) -> Iterator[bool]:
    """False if one is running. If none is, a turn that it left unfinished will not end by waiting."""
    with ExitStack() as stack:
        stopped = False
        with suppress(SetupError):
            stack.enter_context(engine_lock(data_dir))
            stopped = True
        yield stopped


def _withdraw(conn: Connection, action: actions.Action) -> None:
    cards.close(conn, action, actions.State.WITHDRAWN, time.time())
    cards.blank(conn, action)


def _scrub(session: Session, wait: float) -> None:
    while session.run(index.sweep):
        time.sleep(BREATH_SECONDS)
    session.rebuild()
    deadline = time.monotonic() + max(wait, 1)
    while not session.drop_old_pages():
        if time.monotonic() >= deadline:
            raise SetupError(
                "Not finished: another reader, such as a backup, keeps erased text in the database's "
                "write-ahead log. Run this again once it has ended."
            )
        time.sleep(POLL_SECONDS)
