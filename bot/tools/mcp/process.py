"""One run of a server's process, from launch to exit."""

import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import anyio
from anyio.abc import ObjectReceiveStream
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.message import SessionMessage

from bot.config.mcp import McpServerSettings
from bot.tools.mcp.stderr import Stderr


@dataclass(frozen=True, slots=True)
class Launch:
    name: str
    settings: McpServerSettings
    folder: Path
    variables: dict[str, str] = field(repr=False)
    """Added to the few that the SDK passes on, such as PATH and HOME."""


@dataclass(frozen=True, slots=True)
class Process:
    client: Client
    tools: dict[str, types.Tool]


class Broken(Exception):
    """The message reads on from the server's name, and gives the cause and the fix. It is not masked."""


@asynccontextmanager
async def launched(launch: Launch, on_end: Callable[[], None]) -> AsyncIterator[Process]:
    """Enter and exit in one task. Raises `Broken`. `on_end` runs before calls in flight learn of a death."""
    stderr = Stderr(launch.name)
    try:
        async with stderr.pipe() as errors:
            with anyio.fail_after(launch.settings.start_seconds) as start:
                transport = _transport(launch, errors, on_end)
                async with Client(transport, validate_tool_results=False, cache=None) as client:
                    tools = await _list_tools(client)
                    start.deadline = math.inf
                    yield Process(client, tools)
    except Exception as error:  # Another program's output can make the SDK raise almost anything.
        said = f" Its last output: {' | '.join(stderr.last_lines)}" if stderr.last_lines else ""
        raise Broken(_explain(error, launch) + said) from error


async def _list_tools(client: Client) -> dict[str, types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        tools.update((tool.name, tool) for tool in page.tools)
        if not (cursor := page.next_cursor):
            return tools


def _explain(error: BaseException, launch: Launch) -> str:
    key = f"mcp.{launch.name}"
    try_it = f"Run {key}.command by hand in {launch.folder}, and check {key}.env."
    match error:
        case BaseExceptionGroup():
            return _explain(error.exceptions[0], launch)
        case TimeoutError():
            return (
                f"did not list its tools within {launch.settings.start_seconds:g} s. "
                f"Check that {key}.command speaks MCP over stdio, or raise {key}.start_seconds."
            )
        case OSError():
            return (
                f"could not be launched ({error.strerror}). The first item of {key}.command must be "
                f"one program, without arguments, on the PATH or relative to {launch.folder}."
            )
        case ConnectionClosedError():
            return f"exited before it listed its tools. {try_it}"
        case _:
            return f"failed ({type(error).__name__}: {error}). {try_it}"


@asynccontextmanager
async def _transport(launch: Launch, errors: TextIO, on_end: Callable[[], None]) -> AsyncIterator[Any]:
    program, *arguments = launch.settings.command
    command = StdioServerParameters(command=program, args=arguments, env=launch.variables, cwd=launch.folder)
    async with stdio_client(command, errors) as (incoming, outgoing):
        yield _Watched(incoming, on_end), outgoing


@dataclass
class _Watched(ObjectReceiveStream[SessionMessage | Exception]):
    """The SDK tells only calls in flight that a server died. It does close this stream, even when idle."""

    stream: Any
    on_end: Callable[[], None]

    async def receive(self) -> SessionMessage | Exception:
        message: SessionMessage | Exception = await self.stream.receive()
        return message

    async def aclose(self) -> None:
        self.on_end()
        await self.stream.aclose()
