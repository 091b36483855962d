"""A conversation's files, and `!files`."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from sqlalchemy import Connection

from bot.config.settings import Settings
from bot.conversations.feature import Act, Asker, Command, Feature
from bot.conversations.services import Services
from bot.domain.checkup import Check, ok
from bot.domain.messages import audience_of
from bot.domain.voice import artifacts as words
from bot.store import artifacts, conversations, log
from bot.tools.files import file_tools
from bot.tools.workspace import shared_folder


async def _files(services: Services, asker: Asker) -> Act:
    if not (asked_in := asker.conversation):
        return lambda _: words.NONE
    clearance = await services.people.clearance(asked_in.place)

    def answer(conn: Connection) -> str:
        if not (found := artifacts.of(conn, asked_in.id)):
            return words.NONE
        context = log.read(conn, asked_in.id, conversations.get(conn, asked_in.id).context_from)
        if audience_of(context) > clearance:
            return words.HIDDEN
        clean = services.clean
        return words.listing([words.line(clean(a.name), a.url and clean(a.url), a.turn, a.at) for a in found])

    return answer


@asynccontextmanager
async def _open(services: Services) -> AsyncIterator[None]:
    if seed := services.settings.workspace.seed:
        shared_folder(services.settings, seed, "workspace.seed")
    yield


async def _checkup(settings: Settings, env: Mapping[str, str]) -> Check:
    if seed := settings.workspace.seed:
        yield ok(f"New workspaces start with the files in {shared_folder(settings, seed, 'workspace.seed')}.")


FEATURE = Feature(
    tools=lambda settings: file_tools(outside=settings.shell.reaches_outside),
    open=_open,
    commands={"files": Command("files and links made here", looks_up=_files, urgent=True)},
    checkup=_checkup,
)
