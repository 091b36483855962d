"""Calls to servers that take a sign-in. Each goes out as its own speaker, or not at all."""

import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from mcp import types
from mcp.client.oauth import OAuthError

from bot.conversations.feature import turn_of
from bot.conversations.running.turn import fresh_id
from bot.conversations.services import Services
from bot.domain.messages import ToolCall
from bot.domain.tools import Output, ToolFailed
from bot.domain.voice import sign_in as words
from bot.features.sign_in import servers
from bot.features.sign_in.flow import login
from bot.policy import Refuse
from bot.store import accounts
from bot.store.accounts import Account
from bot.tools.mcp.connection import Connection
from bot.tools.mcp.failures import Broken
from bot.tools.mcp.oauth import challenge_of, is_revocation
from bot.tools.mcp.personal import connected_as
from bot.tools.tool import Remade, Screening, Use

log = logging.getLogger(__name__)

SIGN_IN = "sign_in"


async def screen(server: str, tool: str, use: Use) -> Screening:
    """A sign-in may be made anywhere, but the account is used only where its results may be shown."""
    if not await _may_show(server, use) and (tool != SIGN_IN or await _account(server, use)):
        return Screening(Refuse(words.stays_in_dm(server), better_in_dm=True))
    account = await _account(server, use)
    return Screening(sign_in="" if account and tool not in account.lacking else server)


async def _may_show(server: str, use: Use) -> bool:
    services, person, place = turn_of(use).services, use.scope.speaker.person, use.scope.place
    if place in services.settings.mcp[server].share_in:
        return True
    if place in await services.db.run(accounts.places, person, server):
        return True
    try:
        return (await services.connections.of(place).directory.place(place)).direct_with == person
    except Exception as error:  # noqa: BLE001 - any failure gives the same answer
        log.warning("%s could not be looked up, so it does not count as a DM: %r", place, error)
        return False


async def _account(server: str, use: Use) -> Account | None:
    """The speaker's, if it has tokens that this key opens, for the URL that the server has now."""
    services = turn_of(use).services
    account = await services.db.run(accounts.bound, use.scope.speaker.person, server)
    try:
        return account if account and await login(services, account).secrets() else None
    except OAuthError as error:
        raise ToolFailed(_passing(server, error)) from None


async def sign_in(server: str, use: Use) -> str:
    async with _as_speaker(server, SIGN_IN, use):
        return f"The speaker is signed in to {server}."


async def call(server: str, tool: types.Tool, use: Use) -> Output:
    async with _as_speaker(server, tool.name, use) as connection:
        if tool.name not in connection.tools:
            raise ToolFailed(f"Not run: {server} does not offer this tool to the speaker's account.")
        return await connection.call(tool, use)


@asynccontextmanager
async def _as_speaker(server: str, tool: str, use: Use) -> AsyncIterator[Connection]:
    services = turn_of(use).services
    if not (account := await _account(server, use)):
        raise _again(server, tool, use)
    try:
        async with connected_as(login(services, account)) as connection:
            await _learn(services, account, connection)
            yield connection
    except Broken as broken:
        log.warning("The MCP server %s %s", server, services.mask(str(broken)))
        raise ToolFailed(f"Not run: the server {server} is down. Try again later.") from None
    except OAuthError as error:
        await _note_refusal(services, account, tool, error)
        raise _again(server, tool, use) from None


async def _note_refusal(services: Services, account: Account, tool: str, error: OAuthError) -> None:
    """Raises `ToolFailed`, unless signing in again would help."""
    challenge, server = challenge_of(error), account.server
    if challenge and challenge.insufficient_scope:
        if set(challenge.scopes) <= set(await login(services, account).scopes()):
            raise ToolFailed(f"Not run: {server} does not give the speaker's account the right to do this.")
        await services.db.run(accounts.note_lacking, account.id, tool, list(challenge.scopes))
    elif is_revocation(error):
        await services.db.run(accounts.drop, account.id)
    else:
        raise ToolFailed(_passing(server, error))


def _passing(server: str, error: OAuthError) -> str:
    log.warning("A sign-in to %s cannot be used just now: %s", server, error)
    return (
        f"Not run: the speaker's sign-in to {server} is failing just now. It is kept, so try again later. "
        f"If this lasts, they can say !connections disconnect {server} and sign in afresh."
    )


def _again(server: str, tool: str, use: Use) -> Remade:
    """The server turned it away unread. Made anew, it is judged anew, and so waits on a sign-in card."""
    turn, anew = turn_of(use), ToolCall(fresh_id(), f"{server}.{tool}", json.dumps(use.arguments))
    turn.checkpoint = replace(turn.checkpoint, pending=(*turn.pending, anew))
    return Remade(f"The speaker must sign in again. It then runs as {anew.id}: do not repeat it.")


async def learn_if_possible(services: Services, account: Account) -> None:
    """If this fails, the account's first call tries again."""
    try:
        async with connected_as(login(services, account)) as connection:
            await _learn(services, account, connection)
    except (Broken, OAuthError) as error:
        log.warning("The tools of %s could not be listed: %s", account.server, services.mask(str(error)))


async def _learn(services: Services, account: Account, connection: Connection) -> None:
    kept = {"name", "title", "description", "input_schema", "annotations"}
    tools = {
        name: tool.model_dump_json(by_alias=True, include=kept)
        for name, tool in connection.tools.items()
        if name.isprintable()
    }
    await services.db.run(
        accounts.learn_tools, account, servers.listing(services.settings, account.server), tools
    )
