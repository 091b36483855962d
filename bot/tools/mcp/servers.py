"""Starts the configured MCP servers, and stops them again."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from bot.config.environment import server_environments
from bot.config.secrets import Secrets
from bot.config.settings import Settings
from bot.domain.errors import SetupError
from bot.tools.tool import Source

log = logging.getLogger(__name__)


@asynccontextmanager
async def open_servers(settings: Settings, env: Mapping[str, str]) -> AsyncIterator[Source]:
    """The tools of every server that starts. Raises `SetupError` if a required one does not."""
    if not settings.mcp:
        yield lambda: ()
        return
    # The SDK takes over a second to import.
    from bot.tools.mcp.process import Launch
    from bot.tools.mcp.server import Server

    servers = {
        name: Server(Launch(name, settings.mcp[name], settings.folder, variables))
        for name, variables in server_environments(settings, env).items()
    }
    try:
        problems = {name: problem for name, server in servers.items() if (problem := await server.problem())}
        _report(problems, settings, Secrets(settings, env))
        tools = [tool for server in servers.values() for tool in server.tools]
        yield lambda: tools
    finally:
        await asyncio.gather(*(server.close() for server in servers.values()))


def _report(problems: dict[str, str], settings: Settings, secrets: Secrets) -> None:
    fatal = []
    for name, problem in problems.items():
        if settings.mcp[name].required:
            fatal.append(f"The required MCP server {name} {secrets.mask(problem)}")
        else:
            log.error("Going on without the MCP server %s, which %s", name, secrets.mask(problem))
    if fatal:
        raise SetupError("\n".join(fatal))
