"""Keeps one server connected, and calls its tools."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Sequence
from contextlib import suppress

import anyio
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError

from bot.config.environment import Target
from bot.domain.tools import Output, ToolFailed
from bot.tools.mcp.connection import Connection, Mode, connected
from bot.tools.mcp.failures import Broken, SessionLost
from bot.tools.mcp.translate import Caller, listed
from bot.tools.tool import Listed, Use

log = logging.getLogger(__name__)

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 60.0


class Server:
    """Starts at once, and again whenever it is down. It keeps its last tools meanwhile."""

    def __init__(self, target: Target, caller: Caller | None = None) -> None:
        """A `caller` takes the calls to its tools in its place."""
        self.tools: Sequence[Listed] = ()
        """The same object until they change."""
        self.broken: Broken | None = None
        """Why it is down."""
        self._target, self._caller = target, caller or self.call
        self._definitions: dict[str, types.Tool] = {}
        self._connection: Connection | None = None
        self._attempted = asyncio.Event()
        """Clear while a start is due or under way."""
        # Unlike `Task.cancel`, this lets a transport finish closing.
        self._lifetime = anyio.CancelScope()
        self._owner = asyncio.create_task(
            self._keep_running(), name=f"mcp {target.name}", context=contextvars.Context()
        )

    async def started(self) -> Broken | None:
        """Waits for the start that is under way, and says why it failed."""
        await self._attempted.wait()
        return self.broken

    async def close(self) -> None:
        self._lifetime.cancel()
        await asyncio.shield(self._owner)

    async def call(self, definition: types.Tool, use: Use) -> Output:
        with suppress(SessionLost):
            return await (await self._connected()).call(definition, use)
        return await (await self._connected()).call(definition, use)

    async def _connected(self) -> Connection:
        if self._connection and self._connection.link.ended.is_set():
            self._lose()
        if not self._connection:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._target.settings.start_seconds):
                    await self._attempted.wait()
        if not self._connection:
            raise ToolFailed(f"Not run: the server {self._target.name} is down. Try again later.")
        return self._connection

    def _lose(self) -> None:
        self._connection = None
        self._attempted.clear()

    async def _keep_running(self) -> None:
        pause = _FIRST_PAUSE
        with self._lifetime:
            while True:
                began, first = time.monotonic(), self.broken is None and not self._definitions
                self.broken = await self._run_once()
                if time.monotonic() - began > _LONGEST_PAUSE:
                    pause = _FIRST_PAUSE
                if not first or self._definitions:  # Whoever starts it reports the first failure.
                    level = logging.WARNING if self._definitions else logging.INFO
                    name = self._target.name
                    log.log(level, "The MCP server %s %s Trying again in %g s.", name, self.broken, pause)
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE)
        self._connection = None
        self._attempted.set()

    async def _run_once(self, mode: Mode = "auto") -> Broken:
        self._attempted.clear()
        try:
            async with connected(self._target, mode=mode) as connection:
                if self.broken:
                    log.info("The MCP server %s is back.", self._target.name)
                self._connection, self.broken = connection, None
                self._adopt(connection)
                self._attempted.set()
                await connection.follow(lambda: self._adopt(connection))
                self._lose()
        except Broken as broken:
            self._connection = None
            exited = self._target.settings.command and isinstance(broken.__cause__, ConnectionClosedError)
            if exited and mode == "auto":  # Some older servers exit unless the handshake comes first.
                return await self._run_once("legacy")
            self._attempted.set()
            return broken
        return Broken(f"{connection.link.ending}.")

    def _adopt(self, connection: Connection) -> None:
        if connection.tools != self._definitions:
            if self._definitions:
                log.info("The MCP server %s has changed its tools.", self._target.name)
            self._definitions = connection.tools
            self.tools = [listed(self._target.name, tool, self._caller) for tool in connection.tools.values()]
