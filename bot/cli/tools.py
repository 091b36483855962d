"""`threadhand tools list | describe | call`. The running bot does the work, or else an engine of its own."""

import asyncio
import json as jsonlib
import logging
import os
import re
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeVar

from sqlalchemy import Connection

from bot.app import App
from bot.cli import naming, printing
from bot.cli.logs import log_to_stderr
from bot.config.load import load
from bot.config.settings import Settings
from bot.conversations.remote import following, sending, views
from bot.conversations.remote.desk import KEY
from bot.conversations.remote.errands import Answer, Errand
from bot.domain.chat import Click
from bot.domain.errors import SetupError
from bot.domain.messages import Outcome
from bot.domain.people import Thread
from bot.domain.text import storable
from bot.domain.voice import remote as words
from bot.features.api import ERRAND
from bot.store import inbox, web
from bot.store.database import database_of
from bot.store.files import engine_lock
from bot.store.turnstile import turnstile

T = TypeVar("T")
Transact = Callable[[Callable[[Connection], Any]], Awaitable[Any]]

POLL_SECONDS = 0.05
PICK_UP_SECONDS = 20
UNFINISHED = 3
"""The exit code for a call that is held, or still running."""
UNLISTED = "No bot is running to look {person} up, and [people] does not list them, so they count as a guest."
_SUMMARY_LENGTH = 70


def listing(config: Path, person: str, json: bool) -> None:
    tools = asyncio.run(_tools(config, person, Errand(task="list")))
    if json:
        printing.emit([f"[{','.join(tool.model_dump_json() for tool in tools)}]"])
    else:
        rows = ((t.name, t.effect, t.tier, t.hold, t.description[:_SUMMARY_LENGTH]) for t in tools)
        printing.table(("TOOL", "EFFECT", "TIER", "HOLD", "DESCRIPTION"), *rows)


def describe(config: Path, person: str, json: bool, tool: str) -> None:
    [found] = asyncio.run(_tools(config, person, Errand(task="describe", tool=storable(tool))))
    rule = f"{found.name}: effect {found.effect}, tier {found.tier}, hold {found.hold}"
    schema = jsonlib.dumps(found.input_schema, indent=2, ensure_ascii=False)
    printing.emit([found.model_dump_json()] if json else [rule, "", found.description, "", schema])


def call(
    config: Path,
    person: str,
    json: bool,
    tool: str,
    args: str,
    conversation: str | None,
    dry_run: bool,
    wait: int,
) -> None:
    if conversation is not None and not re.fullmatch(KEY, conversation):
        raise SetupError("--conversation takes a number, or a key of at most 100 letters, digits and _.:-")
    within = int(conversation) if conversation and re.fullmatch("[0-9]{1,18}", conversation) else conversation
    errand = Errand(
        task="call", tool=storable(tool), arguments=storable(args), within=within, dry_run=dry_run
    )
    progress = asyncio.run(_call(config, person, errand, wait))
    printing.emit([progress.model_dump_json() if json else _told(progress)])
    if progress.outcome is not Outcome.DONE:
        raise SystemExit(1 if progress.state == "ended" else UNFINISHED)


def _told(progress: views.Progress) -> str:
    show = f"`threadhand conversations show {progress.conversation}`"
    if card := progress.approval:
        return (
            f"Held on card {card.id}. {card.reason}\n"
            f"An approver decides it in chat (`!approvals`) or in the console. {show} then has the result."
        )
    return progress.text if progress.state == "ended" else f"It is still {progress.state}. {show} follows it."


async def _tools(config: Path, person: str, errand: Errand) -> list[views.Tool]:
    async with _engine(config, person) as transact:
        return (await _ask(transact, person, errand)).tools


async def _call(config: Path, person: str, errand: Errand, seconds: float) -> views.Progress:
    async with _engine(config, person) as transact:
        sent = (await _ask(transact, person, errand)).sent
        assert sent

        def look(conn: Connection) -> views.Progress | None:
            return following.progress(conn, person, sent.conversation, sent.message)

        def settled(conn: Connection) -> views.Progress | None:
            seen = look(conn)
            return seen if seen and seen.state not in ("queued", "running") else None

        if not (progress := await _poll(transact, settled, seconds) or await transact(look)):
            raise SetupError("The call was erased meanwhile.")
        return progress


@asynccontextmanager
async def _engine(config: Path, person: str) -> AsyncIterator[Transact]:
    settings = load(config)
    naming.check_served(settings, person)
    async with turnstile(settings.data_dir):
        if settings.database_url is None and not _is_locked(settings):
            log_to_stderr(settings, logging.WARNING)
            if settings.platforms and person not in settings.people.tiers():
                print(UNLISTED.format(person=person), file=sys.stderr)
            async with App(settings, [], os.environ).for_errand() as services:
                yield services.db.run
            return
    with database_of(settings) as session:

        async def transact(work: Callable[[Connection], object]) -> object:
            return session.run(work)

        yield transact


def _is_locked(settings: Settings) -> bool:
    try:
        with engine_lock(settings.data_dir):
            return False
    except SetupError:
        return True


async def _ask(transact: Transact, person: str, errand: Errand) -> Answer:
    click = Click(token_hex(12), Thread(web.NO_PLACE), person, ERRAND, errand.model_dump_json())
    item = await transact(lambda conn: sending.take_click(conn, click, time.time()))

    def take(conn: Connection) -> str | None:
        return web.take_answer(conn, person, item.id)

    def withdraw(conn: Connection) -> str | None:
        inbox.finish(conn, [item])
        return take(conn)

    told = None
    try:
        told = await _poll(transact, take, PICK_UP_SECONDS)
    finally:  # Also after Ctrl-C, or a later start of the bot would make the call.
        told = await transact(withdraw) if told is None else told
    if told is None:
        raise SetupError(
            "No running Threadhand took the request, so nothing was done. Start it, and try again."
        )
    answer = Answer.model_validate_json(told) if told else Answer(refusal=words.BLOCKED)
    if answer.refusal:
        raise SetupError(printing.inert(answer.refusal, keep="\n"))
    return answer


async def _poll(transact: Transact, look: Callable[[Connection], T | None], seconds: float) -> T | None:
    deadline = time.monotonic() + seconds
    seen: T | None
    while (seen := await transact(look)) is None and time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)
    return seen
