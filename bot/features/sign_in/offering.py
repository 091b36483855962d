"""Who is offered which tools of the servers that take a sign-in.

A server lists its tools only to an account, and may write that account's data into them. So a listing is
stored for its person, and offered only where their results could be shown.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache, partial

from mcp import types
from sqlalchemy import Connection

from bot.config.settings import Settings
from bot.conversations.services import Services
from bot.domain.people import Tier
from bot.domain.workers import nap
from bot.features.sign_in import calling, servers, vault
from bot.features.sign_in.calling import SIGN_IN
from bot.store import accounts
from bot.store.accounts import Shown
from bot.tools.mcp.translate import listed
from bot.tools.tool import Listed, Source, rule, takes

log = logging.getLogger(__name__)

UPKEEP_SECONDS = 300
"""At the latest, since a notice may be lost."""


@asynccontextmanager
async def offered(services: Services) -> AsyncIterator[Source]:
    """Raises `SetupError`."""
    vault.cipher(services)
    known, changed = _Known(services), asyncio.Event()
    with services.listening(accounts.TOOLS_CHANGED.topic, lambda _: changed.set()):
        await known.load()
        task = asyncio.create_task(_follow(services, known, changed), name="sign-in upkeep")
        try:
            yield known.tools
        finally:
            task.cancel()
            await asyncio.wait([task])


class _Known:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._stored: dict[str, dict[str, Shown]] = {}
        self._tools: Sequence[Listed] = ()
        self._made_for: Settings | None = None

    async def load(self) -> None:
        if (stored := await self._services.db.run(_stored, self._services.settings)) != self._stored:
            self._stored, self._made_for = stored, None

    def tools(self) -> Sequence[Listed]:
        if (settings := self._services.settings) is not self._made_for:
            self._tools = [*_for_everyone(settings), *_personal(settings, self._stored)]
            self._made_for = settings
        return self._tools


async def _follow(services: Services, known: _Known, changed: asyncio.Event) -> None:
    while True:
        await nap(UPKEEP_SECONDS, changed)
        changed.clear()
        try:
            await known.load()
            await services.db.run(accounts.sweep, services.now())
        except Exception:
            log.exception("The upkeep of sign-ins failed")


def learned(conn: Connection, settings: Settings) -> list[Listed]:
    """For the operator: one of each name that any account has been shown."""
    return list({tool.name: tool for tool in _personal(settings, _stored(conn, settings))}.values())


def _stored(conn: Connection, settings: Settings) -> dict[str, dict[str, Shown]]:
    return {
        server: accounts.shown(conn, server, servers.listing(settings, server))
        for server in servers.personal(settings)
    }


def _personal(settings: Settings, stored: dict[str, dict[str, Shown]]) -> Iterator[Listed]:
    parsed = cache(types.Tool.model_validate_json)  # Most accounts are shown the same.
    for server, people in stored.items():
        for person, shown in people.items():
            places = frozenset([*shown.places, *settings.mcp[server].share_in])
            for definition in shown.definitions:
                yield replace(_tool(server, parsed(definition)), owner=person, places=places)


def _for_everyone(settings: Settings) -> Iterator[Listed]:
    """Made from the config alone. A call to one leads to a sign-in, or to the speaker's DM."""
    personal = servers.personal(settings)
    for pattern in settings.tools:
        server, _, name = pattern.partition(".")
        if server in personal and name and not set(name) & set("*?["):
            about = f"Uses the speaker's own account at {server}. It is described once that can be used here."
            yield _tool(server, types.Tool(name=name, description=about, input_schema=takes({})))
    for server in personal:
        yield Listed(
            f"{server}.{SIGN_IN}",
            f"Sign the speaker in to their own account at {server}, if they ask or you lack its tools.",
            takes({}),
            rule(Tier.MEMBER),
            partial(calling.sign_in, server),
            screen=partial(calling.screen, server, SIGN_IN),
        )


def _tool(server: str, definition: types.Tool) -> Listed:
    tool = listed(server, definition, partial(calling.call, server))
    return replace(tool, screen=partial(calling.screen, server, definition.name))
