"""One connection to a server, over either transport, and the calls on it."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Literal

import anyio
from httpx2 import Auth, codes
from mcp import Client, types
from mcp.client import Transport
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json

from bot.config.environment import Target
from bot.domain.tools import Output, ToolCutOff, ToolFailed
from bot.tools.mcp import http, resources, stdio
from bot.tools.mcp.calls import Call, Calls
from bot.tools.mcp.failures import Broken, call_failure, start_failure, unreachable
from bot.tools.mcp.link import Link
from bot.tools.mcp.results import output
from bot.tools.mcp.stderr import Stderr
from bot.tools.tool import Use

log = logging.getLogger(__name__)

_US = types.Implementation(name="threadhand", version=version("threadhand"))
_FORMS_ONLY = types.ElicitationCapability(form=types.FormElicitationCapability())
_CHANGES = (types.ToolListChangedNotification, types.ResourceListChangedNotification)
_BETWEEN_LISTINGS = 0.2
_CLOSING_SECONDS = 5

Mode = Literal["auto", "legacy"]
"""Whether to ask for the newest protocol first, or to go straight to the older handshake."""


@asynccontextmanager
async def connected(
    target: Target, auth: Auth | None = None, mode: Mode = "auto"
) -> AsyncIterator["Connection"]:
    """Enter and exit in one task. Raises `Broken`, from its cause. What the block raises passes unchanged."""
    link, stderr = Link(), Stderr(target.name)
    began, raised = False, None
    transport = http.transport(target, link, auth) if target.url else stdio.transport(target, link, stderr)
    connection = Connection(target, link, transport, mode)
    try:
        with anyio.move_on_after(target.settings.start_seconds) as start:
            async with connection.client:
                await connection.list_tools()
                start.deadline, began = math.inf, True
                try:
                    yield connection
                except Exception as error:  # noqa: BLE001 - the SDK's task groups would wrap it
                    raised = error
                start.deadline = anyio.current_time() + _CLOSING_SECONDS
        if not began:
            raise TimeoutError
    except Exception as error:  # noqa: BLE001 - another program's output can make the SDK raise anything
        cause = _first(error)
        raise Broken(start_failure(cause, target, link), stderr.last_lines) from cause
    if raised:
        raise raised


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


class Connection:
    def __init__(self, target: Target, link: Link, transport: Transport, mode: Mode) -> None:
        self.link = link
        self.tools: dict[str, types.Tool] = {}
        self._target = target
        self._calls = Calls(target.name, target.settings.timeout_seconds)
        self._stale = asyncio.Event()
        self.client = Client(
            transport,
            mode=mode,
            client_info=_US,
            validate_tool_results=False,
            cache=None,
            message_handler=self._hear,
            elicitation_callback=self._calls.elicit,
            elicitation_capabilities=_FORMS_ONLY,
        )

    async def call(self, definition: types.Tool, use: Use) -> Output:
        """Sent at most once. Raises `ToolFailed` or `ToolCutOff`, or else what `auth` raises."""
        tool, call = self._unchanged(definition), Call(use.scope)
        _check_sendable(use)
        try:
            async with self._calls.timed(call):
                if tool is resources.LIST or tool is resources.READ:
                    result = await resources.call(self.client, tool, use.arguments)
                else:
                    result = await self.client.call_tool(tool.name, use.arguments, None, call.progress)
        except (MCPError, TimeoutError, ValidationError) as error:
            failure: ToolFailed | ToolCutOff = call_failure(error, call, self._target, self.link)
            # Some servers answer 400, and not 404, for a session that they have forgotten.
            has_session = self.client.session.initialize_result is not None
            if isinstance(error, SessionNotFoundError) or (has_session and call.status == codes.BAD_REQUEST):
                self._give_up("forgot the session")
            elif unreachable(error):
                self._give_up("cannot be reached")
            raise failure from error
        return await output(result, tool.name, use.scope)

    def _unchanged(self, known: types.Tool) -> types.Tool:
        """Rules and cards rest on the definition that the turn began with."""
        tool = self.tools.get(known.name)
        if tool is known:
            return tool
        # A server may name its root in its descriptions.
        described = tool and (tool.description == known.description or self._target.settings.workspace)
        if (
            tool
            and described
            and (tool.input_schema, tool.annotations) == (known.input_schema, known.annotations)
        ):
            return tool
        raise ToolFailed("Not run: the server has changed this tool. The next turn will have its new list.")

    def _give_up(self, why: str) -> None:
        """Not under other calls, which a server that is shutting down may yet answer."""
        if not self._calls.running:
            self.link.end(why)

    async def list_tools(self) -> None:
        tools: dict[str, types.Tool] = {}
        cursor, has_resources = None, self.client.server_capabilities.resources
        while self.client.server_capabilities.tools or not has_resources:
            page = await self.client.list_tools(cursor=cursor)
            tools.update((tool.name, tool) for tool in page.tools)
            if not (cursor := page.next_cursor):
                break
        self.tools = {tool.name: tool for tool in await resources.offered(self.client)} | tools

    async def follow(self, on_listing: Callable[[], None]) -> None:
        """Keeps `tools` current, until the connection ends."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._subscribe)
            tasks.start_soon(self._relist, on_listing)
            await self.link.ended.wait()
            tasks.cancel_scope.cancel()

    async def _hear(self, message: object) -> None:
        if isinstance(message, _CHANGES):
            self._stale.set()

    async def _subscribe(self) -> None:
        """Newer servers announce changes only to those who ask."""
        offers, pause = self.client.server_capabilities, 1
        tools, others = (bool(kind and kind.list_changed) for kind in (offers.tools, offers.resources))
        with suppress(ListenNotSupportedError):
            while tools or others:
                with suppress(SubscriptionLost, MCPError):
                    async with self.client.listen(
                        tools_list_changed=tools, resources_list_changed=others
                    ) as news:
                        pause = 1
                        self._stale.set()  # For a change just before the subscription.
                        async for _ in news:
                            self._stale.set()
                self._stale.set()
                await asyncio.sleep(pause)
                pause = min(2 * pause, 60)

    async def _relist(self, on_listing: Callable[[], None]) -> None:
        while await self._stale.wait():
            self._stale.clear()
            try:
                async with asyncio.timeout(self._target.settings.start_seconds):
                    await self.list_tools()
                on_listing()
            except (MCPError, TimeoutError, ValidationError) as error:
                if isinstance(error, ConnectionClosedError | SessionNotFoundError):
                    self._give_up("closed the connection")
                else:
                    log.warning(
                        "The MCP server %s did not list its tools again: %r", self._target.name, error
                    )
            await asyncio.sleep(_BETWEEN_LISTINGS)


def _check_sendable(use: Use) -> None:
    """Half a surrogate pair, which JSON allows, would crash the SDK's writer and with it every other call."""
    try:
        to_json(use.arguments)
    except PydanticSerializationError:
        raise ToolFailed("Not run: the arguments hold text that is not valid Unicode.") from None
