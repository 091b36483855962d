"""Keeps one server running, and calls its tools."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

import anyio
from mcp import types
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from pydantic_core import PydanticSerializationError, to_json

from bot.domain.tools import ToolFailed
from bot.tools.mcp.process import Broken, Launch, Process, launched
from bot.tools.mcp.translate import claimed_effect, result_text
from bot.tools.tool import Listed

log = logging.getLogger(__name__)

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 60.0


class Server:
    """Starts at once. Its tools are those of its first process; if that fails, it is not tried again."""

    def __init__(self, launch: Launch) -> None:
        self._definitions: list[types.Tool] | None = None
        self._launch = launch
        self._process: Process | None = None
        self._problem: str | None = None
        self._attempted = asyncio.Event()
        """Clear while a launch is due or under way."""
        # Unlike `Task.cancel`, this lets the SDK finish ending a process that it is already ending.
        self._lifetime = anyio.CancelScope()
        self._owner = asyncio.create_task(self._keep_running(), name=f"mcp {launch.name}")

    @property
    def tools(self) -> list[Listed]:
        return [self._tool(definition) for definition in self._definitions or ()]

    async def problem(self) -> str | None:
        """Waits for the first launch, and says why it failed."""
        await self._attempted.wait()
        return self._problem

    async def close(self) -> None:
        self._lifetime.cancel()
        await self._owner

    async def _keep_running(self) -> None:
        pause = _FIRST_PAUSE
        with self._lifetime:
            while True:
                began = time.monotonic()
                problem = await self._run_once()
                if self._definitions is None:
                    self._problem = problem
                    break
                if time.monotonic() - began > _LONGEST_PAUSE:
                    pause = _FIRST_PAUSE
                log.warning("The MCP server %s %s Restarting it in %g s.", self._launch.name, problem, pause)
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE)
        self._attempted.set()

    async def _run_once(self) -> str:
        """Returns why the process is gone."""
        ended = asyncio.Event()

        def on_end() -> None:
            self._process = None
            self._attempted.clear()
            ended.set()

        self._attempted.clear()
        try:
            async with launched(self._launch, on_end) as process:
                if self._definitions is None:
                    self._definitions = list(process.tools.values())
                else:
                    log.info("The MCP server %s is back.", self._launch.name)
                if not ended.is_set():
                    self._process = process
                self._attempted.set()
                await ended.wait()
        except Broken as error:
            self._attempted.set()
            return str(error)
        return "exited."

    def _tool(self, definition: types.Tool) -> Listed:
        return Listed(
            name=f"{self._launch.name}.{definition.name}",
            description=definition.description or definition.title or "",
            schema=definition.input_schema,
            rule=None,
            run=lambda use: self._call(definition, use.arguments),
            claimed_effect=claimed_effect(definition),
        )

    async def _call(self, definition: types.Tool, arguments: dict[str, Any]) -> str:
        """Sent at most once, to one process. A timeout or a death in flight raises, but not `ToolFailed`."""
        _check_sendable(arguments)
        process = self._process or await self._restarted()
        if not _same(definition, process.tools.get(definition.name)):
            raise ToolFailed("Not run: the server has changed this tool. Threadhand must restart to use it.")
        try:
            # The SDK's own timeout starts only once the request is written, which a stuck server can block.
            async with asyncio.timeout(self._launch.settings.timeout_seconds):
                result = await process.client.call_tool(definition.name, arguments)
        except MCPError as error:
            # PARSE_ERROR is how the SDK reports an answer that it could not read.
            if isinstance(error, ConnectionClosedError) or error.code == types.PARSE_ERROR:
                raise
            raise ToolFailed(error.message) from error
        if result.is_error:
            raise ToolFailed(result_text(result) or "The tool failed, and gave no reason.")
        return result_text(result)

    async def _restarted(self) -> Process:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._launch.settings.start_seconds):
                await self._attempted.wait()
        if self._process is None:
            raise ToolFailed(f"Not run: the server {self._launch.name} is down. Try again later.")
        return self._process


def _same(known: types.Tool, offered: types.Tool | None) -> bool:
    """Rules and cards rest on the definition from start-up, which a restarted server may have left behind."""
    return offered is known or (
        offered is not None
        and (offered.input_schema, offered.annotations) == (known.input_schema, known.annotations)
    )


def _check_sendable(arguments: dict[str, Any]) -> None:
    """Half a surrogate pair, which JSON allows, would crash the SDK's writer and with it every other call."""
    try:
        to_json(arguments)
    except PydanticSerializationError:
        raise ToolFailed("Not run: the arguments hold text that is not valid Unicode.") from None
