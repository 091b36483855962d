"""Starts the configured MCP servers, and stops them again."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from bot.config.environment import Target, targets
from bot.config.secrets import Secrets
from bot.config.settings import Settings
from bot.domain.errors import SetupError
from bot.tools.tool import Listed, Source

if TYPE_CHECKING:
    from bot.tools.mcp.server import Server

log = logging.getLogger(__name__)

Health = dict[str, Callable[[], str | None]]


def shared_servers(settings: Settings) -> list[str]:
    """Those in use that have one identity for everyone."""
    return [name for name, server in settings.used_servers.items() if not server.sign_in]


@asynccontextmanager
async def open_servers(
    settings: Settings, env: Mapping[str, str], health: Health | None = None
) -> AsyncIterator[Source]:
    """Raises `SetupError` if a required server does not start. Any other is tried until it does."""
    secrets = Secrets(settings, env)
    async with running(targets(settings, env, shared_servers(settings))) as servers:
        fatal = []
        for name, server in servers.items():
            if (broken := await server.started()) and settings.mcp[name].required:
                fatal.append(f"The required MCP server {name} {secrets.mask(str(broken))}")
            elif broken:
                log.error("Going on without the MCP server %s, which %s", name, secrets.mask(str(broken)))
            if health is not None:
                health[f"mcp.{name}"] = partial(_problem, server, secrets)
        if fatal:
            raise SetupError("\n".join(fatal))
        yield _joined(list(servers.values()))


@asynccontextmanager
async def running(wanted: Sequence[Target]) -> AsyncIterator[dict[str, "Server"]]:
    """They start side by side, and stop so too."""
    if not wanted:
        yield {}
        return
    # The SDK takes over a second to import.
    from bot.tools.mcp.rooted import Rooted
    from bot.tools.mcp.server import Server

    servers: dict[str, Server] = {}
    closers: list[Callable[[], Awaitable[None]]] = []
    with ExitStack() as stack:
        try:
            for target in wanted:
                if target.settings.workspace:
                    # This copy only lists the tools, so its folder is nobody's.
                    empty, rooted = Path(stack.enter_context(TemporaryDirectory())), Rooted(target)
                    servers[target.name] = Server(target.rooted_in(empty), rooted.call)
                    closers.append(rooted.close)
                else:
                    servers[target.name] = Server(target)
                closers.append(servers[target.name].close)
            yield servers
        finally:
            await asyncio.gather(*(close() for close in closers))


def _problem(server: "Server", secrets: Secrets) -> str | None:
    return secrets.mask(server.broken.problem) if server.broken else None


def _joined(servers: Sequence["Server"]) -> Source:
    parts: list[Sequence[Listed]] = []
    tools: list[Listed] = []

    def source() -> Sequence[Listed]:
        nonlocal parts, tools
        if (now := [server.tools for server in servers]) != parts:
            parts, tools = now, [tool for part in now for tool in part]
        return tools

    return source
